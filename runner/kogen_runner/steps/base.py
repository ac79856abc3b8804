"""What all steps share."""

import re
from typing import ClassVar

from kogen_runner.findings import Findings
from kogen_runner.values import Regex, Strict
from kogen_runner.world.placeholders import expand
from kogen_runner.world.world import World

Captures = dict[str, Regex]


class Step(Strict, kw_only=True):
    """A step's kind is its first key. Placeholders are expanded just before `perform`, but for `verbatim` fields."""

    verbatim: ClassVar[tuple[str, ...]] = ()
    note: str = ""

    async def perform(self, world: World, findings: Findings) -> None:
        raise NotImplementedError

    def detail(self) -> str:
        """What a report adds to the step's kind."""
        return ""


async def capture(captures: Captures, text: str, where: str, world: World, findings: Findings) -> None:
    """Keeps group 1 of each regex, or else its whole match."""
    for name, regex in captures.items():
        found = re.search(pattern := await expand(world, regex.raw), text, re.MULTILINE)
        if findings.check(f"{where}, for the variable {name}", found, pattern, text, "to match") and found:
            world.variables[name] = found[1 if found.re.groups else 0] or ""
