"""Steps that wait, check, remember, or steer the fake."""

import asyncio
import sys
from typing import Any, Literal

import msgspec

import kogen_fake
from kogen_fake.validation import convert
from kogen_runner.checks.table import Assertions, check_all
from kogen_runner.findings import Findings, Skip
from kogen_runner.steps.base import Captures, Step, capture
from kogen_runner.steps.conditions import Condition
from kogen_runner.values import Folder, Regex, Seconds, Strict, many
from kogen_runner.world.evidence import as_text, read_file
from kogen_runner.world.world import World

Platform = Literal["darwin", "linux"]


class Assert(Step):
    assert_: Assertions = msgspec.field(name="assert")

    async def perform(self, world: World, findings: Findings) -> None:
        await check_all(self.assert_, world, findings)


class Patience(Strict):
    assert_: Assertions = msgspec.field(name="assert")
    timeout_s: Seconds = 10


class Eventually(Step):
    eventually: Patience

    async def perform(self, world: World, findings: Findings) -> None:
        async def holds() -> bool:
            findings.clear()
            await check_all(self.eventually.assert_, world, findings)
            return not findings.failed

        await world.until(holds, self.eventually.timeout_s)


class WaitUntil(Step):
    wait_until: Condition

    async def perform(self, world: World, findings: Findings) -> None:
        await self.wait_until.wait(world, findings)


class Sleep(Step):
    sleep: Seconds

    async def perform(self, world: World, findings: Findings) -> None:
        await asyncio.sleep(self.sleep)


class Source(Strict):
    from_: Literal["last_stdout", "file", "git"] = msgspec.field(name="from", default="last_stdout")
    path: str = ""
    args: list[str] = []
    in_: Folder = msgspec.field(name="in", default="checkout")
    var: str | None = None
    regex: Regex = msgspec.field(default_factory=lambda: Regex(r"(?s)\A.*"))
    vars: Captures = {}

    def __post_init__(self) -> None:
        if not self.var and not self.vars:
            raise ValueError('give "var" or "vars"')
        if (self.from_ == "file") != bool(self.path) or (self.from_ == "git") != bool(self.args):
            raise ValueError('"path" goes with "from": "file", and "args" with "from": "git"')

    async def text(self, world: World) -> str:
        if self.from_ == "file":
            return as_text(read_file(world.path(self.path, self.in_)))
        if self.from_ == "git":
            return as_text(await world.git.read(world.folders[self.in_], *self.args))
        return world.variable("last_stdout")


class Capture(Step):
    capture: Source

    async def perform(self, world: World, findings: Findings) -> None:
        source = self.capture
        wanted = source.vars | ({source.var: source.regex} if source.var else {})
        await capture(wanted, await source.text(world), source.path or source.from_, world, findings)


class FakeChange(Strict):
    reset: bool = False
    script: list[Any] | None = None
    append: list[Any] = []
    config: dict[str, Any] = {}

    def __post_init__(self) -> None:
        kogen_fake.parse_script(self.script or [])
        kogen_fake.parse_script(self.append, "append")
        convert(self.config, kogen_fake.Settings, "config")


class Fake(Step):
    fake: FakeChange

    async def perform(self, world: World, findings: Findings) -> None:
        change, session = self.fake, world.fake
        if change.reset:
            world.earlier_requests += session.requests()
            world.earlier_oauth += session.oauth_requests()
            session.reset()
        if change.script is not None:
            session.load(kogen_fake.parse_script(change.script))
        session.append(kogen_fake.parse_script(change.append, "append"))
        session.configure(change.config)


class SkipReason(Strict):
    platform: Platform | list[Platform]
    reason: str = "it does not apply to this operating system"


class SkipIf(Step):
    skip_if: SkipReason

    async def perform(self, world: World, findings: Findings) -> None:
        platforms: list[Platform] = many(self.skip_if.platform)
        if sys.platform in platforms:
            raise Skip(self.skip_if.reason)
