"""One look at a world, by one `assert` step."""

from dataclasses import dataclass

from kogen_runner.findings import Findings
from kogen_runner.world.world import World


@dataclass
class Inspection:
    world: World
    findings: Findings
    refs_in: str = "origin"
    _refs: dict[str, str] | None = None

    async def refs(self) -> dict[str, str]:
        """Read once, however many assertions ask."""
        if self._refs is None:
            self._refs = await self.world.git.refs(self.world.folders[self.refs_in])
        return self._refs
