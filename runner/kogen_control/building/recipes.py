"""The recipes (§3.1): which rungs a Build may climb, and with what."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from kogen_control.formats.config import LUNA, SOL_HIGH, SOL_LOW, SOL_MEDIUM, Config, Model
from kogen_control.provider.tools import DIRECT_TOOLS, SHELL_TOOLS

ONE_MODEL = {
    "ladder-luna": LUNA,
    "ladder-sol-low": SOL_LOW,
    "ladder-sol-medium": SOL_MEDIUM,
    "ladder-sol-high": SOL_HIGH,
}
ONE_RUNG = ("plan-shell", "staged", "direct", "direct-shell")
NO_PLAN = ("direct", "direct-escalate", "direct-shell", "escalate-shell")


class Step(NamedTuple):
    """One rung of a recipe. Its `input` is `plan`, `intent` (no plan) or `request` (Request and Acceptance only)."""

    name: str
    model: Model
    input: str


class Recipe:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.name = config.recipe.removesuffix("+edge")
        self.is_ladder = self.name.startswith("ladder")
        self.plans = self.name not in NO_PLAN
        self.tools = DIRECT_TOOLS if self.name in ("direct", "direct-escalate") else SHELL_TOOLS
        self.rungs = self._rungs()
        self.max_rungs = int(config.ladder.get("max_rungs", len(self.rungs)))

    def _rungs(self) -> list[Step]:
        roles = self.config.roles
        given = "plan" if self.plans else "intent"
        names = ["builder", "sol-medium", "sol-high", "raw-request"]
        models = [roles["builder"], roles["rung2"], roles["rung3"], roles["rung3"]]
        if self.name in ONE_MODEL:
            names[1:3] = ["fresh-2", "fresh-3"]
        if self.config.provider == "grok":
            models = [roles["builder"]] * 4
        elif self.name in ONE_MODEL:
            models = [ONE_MODEL[self.name]] * 4
        rungs = [Step(*step) for step in zip(names, models, [given, given, given, "request"], strict=True)]
        if self.name == "ladder-diverse":
            rungs[1] = rungs[1]._replace(name="sol-medium-raw", input="intent")
        return rungs if self.is_ladder else rungs[: 1 if self.name in ONE_RUNG else 3]

    def steps(self) -> Iterator[tuple[str, Step]]:
        """`R1`, `R2`… with their steps. The fourth rung is experimental, and the repeats come only after it."""
        ladder = self.config.ladder
        steps: Iterator[Step] = iter(self.rungs[: 4 if ladder.get("experimental_r4") == "true" else 3])
        if self.is_ladder and ladder.get("experimental_r4") == "true" and ladder.get("repeat_from") != "null":
            cycle = self.rungs[int(ladder.get("repeat_from", 2)) :]
            repeats = (step._replace(name=f"{step.name}-{lap}") for lap in itertools.count(2) for step in cycle)
            steps = itertools.chain(steps, repeats)
        limit = self.max_rungs if "max_rungs" in ladder else None
        return ((f"R{number}", step) for number, step in enumerate(itertools.islice(steps, limit), 1))
