"""What must hold over the whole course of any Kogen case. A suite asks for these with `"trajectories": true`."""

import contextlib
import os
from collections.abc import Iterator

from kogen_runner.checks.predicates import Predicate, check_invariant
from kogen_runner.findings import Findings
from kogen_runner.history.record import fake_log, own_commands, read_journals, run_folders
from kogen_runner.kogen.trajectories import conversations, credentials, landing, lifecycle, repairs, retries, tokens
from kogen_runner.kogen.trajectories.course import Channels, Course
from kogen_runner.steps.base import Step
from kogen_runner.steps.commands import Run, Sh
from kogen_runner.suite.case import TrajectoryName
from kogen_runner.world.world import World

RULES: dict[TrajectoryName, tuple[Channels, Predicate]] = {
    "lifecycle": (lifecycle.channels, lifecycle.follows_the_table),
    "verified_landing": (landing.channels, landing.lands_what_was_verified),
    "falling_repairs": (repairs.channels, repairs.allowance_falls),
    "bounded_retries": (retries.channels, retries.delay_is_in_bounds),
    "growing_input": (conversations.channels, conversations.input_only_grows),
    "token_totals": (tokens.channels, tokens.adds_up),
    "no_credentials": (credentials.channels, credentials.holds_none),
}
_WRITING_STEPS = ("remove", "symlink", "synthetic_run", "write")


class Watch:
    """Follows an instance's steps, to tell the runs that the implementation recorded from those that the case did."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.forged: set[str] = set()

    def _stamps(self) -> set[tuple[str, str, int, int]]:
        stamps = set()
        for folder in run_folders(self.world.root):
            for name in ("events.jsonl", "run.json"):
                with contextlib.suppress(OSError):
                    status = os.stat(folder + name)
                    stamps.add((os.path.basename(folder.rstrip("/")), name, status.st_size, status.st_ctime_ns))
        return stamps

    @contextlib.contextmanager
    def step(self, kind: str, step: Step) -> Iterator[None]:
        """What changes during a case's own script is the case's, unless the implementation runs beside it."""
        script = isinstance(step, Sh) or (isinstance(step, Run) and step.run[0] != self.world.suite.manifest.command)
        writes = kind in _WRITING_STEPS or (script and all(p.exit is not None for p in own_commands(self.world)))
        before = self._stamps() if writes else set()
        yield
        if writes:
            self.forged.update(stamp[0] for stamp in before ^ self._stamps())

    async def check(self, findings: Findings) -> None:
        """A case in which a rule's subject never came up gives that rule nothing to judge."""
        world = self.world
        own = [j for j in read_journals(world.root) if j.path.parent.name not in self.forged]
        builds = [journal for journal in own if journal.run.get("approval_commit")]
        course = Course(world, builds, fake_log(world).all_requests, bool(self.forged))
        for name, (channels, predicate) in RULES.items():
            if name not in world.case.skip_trajectories:
                for where, values in (await channels(course)).items():
                    if values:
                        check_invariant(f"trajectory {name}: {where}", values, predicate, findings)
