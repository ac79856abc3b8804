"""What a step can wait for, and the signals that it sends when the moment comes."""

import asyncio
import glob
import signal
import time
from typing import Literal

from kogen_runner.checks.journal import read_journal
from kogen_runner.checks.requests import of_role
from kogen_runner.findings import Findings, HarnessError, NoEvidence, Note
from kogen_runner.kogen.layout import DEFAULT_SLUG
from kogen_runner.values import Deferred, Matcher, Seconds, Strict
from kogen_runner.world.placeholders import resolve
from kogen_runner.world.processes import Process
from kogen_runner.world.world import World

_KINDS = ("file_exists", "stdout_contains", "event", "fake_requests", "exited")


class Until(Strict):
    file_exists: str | None = None
    stdout_contains: str | None = None
    event: Matcher | None = None
    fake_requests: int | None = None
    exited: str | None = None
    name: str | None = None
    slug: str = DEFAULT_SLUG
    role: str = "*"
    timeout_s: Seconds = 60

    def __post_init__(self) -> None:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}")

    async def holds(self, world: World, process: Process | None) -> bool:
        if self.file_exists is not None:
            return any(glob.iglob(str(world.path(self.file_exists)), recursive=True))
        if self.event is not None:
            return bool((await read_journal(world, self.slug)).select(self.event.raw))
        if self.fake_requests is not None:
            return len(of_role(world, self.role)) >= self.fake_requests
        if self.exited is not None:
            return world.process(self.exited).exit is not None
        if (process := world.process(self.name) if self.name else process) is None:
            raise HarnessError('stdout_contains needs the "name" of a background command')
        return str(self.stdout_contains).encode() in process.stdout


class Condition(Deferred[Until]):
    """Its placeholders are expanded at each look, since a run that it names may not exist yet."""

    shape = Until

    async def wait(self, world: World, findings: Findings, process: Process | None = None) -> bool:
        obstacle = ""

        async def holds() -> bool:
            nonlocal obstacle
            try:
                obstacle = ""
                return await (await resolve(world, self)).holds(world, process)
            except NoEvidence as error:
                obstacle = f" ({error})"
                return False

        met = await world.until(holds, self.typed.timeout_s)
        if met or world.custody.deserted:
            findings.check("the wait", met, self.raw, Note(f"every process exit before that{obstacle}"))
        else:
            findings.too_late("the wait", self.raw, f"{self.typed.timeout_s:g} s pass without it{obstacle}")
        return met


class Signalling(Strict, kw_only=True):
    sig: Literal["HUP", "INT", "QUIT", "KILL", "USR1", "USR2", "PIPE", "ALRM", "TERM", "CONT", "STOP", "TSTP"] = "INT"
    when: Condition | None = None
    after_s: Seconds | None = None
    """One second by default, or none after a `when`."""
    target: Literal["pid", "group"] = "pid"

    async def send(self, process: Process, world: World, findings: Findings) -> bool:
        if self.when and not await self.when.wait(world, findings, process):
            return False
        await asyncio.sleep(self.after_s if self.after_s is not None else 0 if self.when else 1)
        world.variables["signal_ms"] = str(time.time_ns() // 1_000_000)
        process.send(signal.Signals[f"SIG{self.sig}"], group=self.target == "group")
        return True
