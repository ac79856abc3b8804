"""Steps that start, signal and wait for commands."""

import shlex
from typing import Annotated

import msgspec

from kogen_runner.checks.output import Expect, Expectation, check_helper, check_implementation
from kogen_runner.findings import Findings
from kogen_runner.steps.base import Captures, Step, capture
from kogen_runner.steps.conditions import Signalling
from kogen_runner.values import Base64, Folder, Seconds, Strict, Text, joined
from kogen_runner.world.evidence import as_bytes, as_text
from kogen_runner.world.placeholders import resolve
from kogen_runner.world.processes import Process
from kogen_runner.world.world import World, with_env

Argv = Annotated[list[str], msgspec.Meta(min_length=1)]


class Outcome(Strict, kw_only=True):
    """What is asked of a command once it has exited."""

    expect: Expectation | None = None
    capture: Captures = {}


async def judge(process: Process, wanted: Outcome, world: World, findings: Findings, helper: bool = False) -> None:
    """`helper` marks the case's own commands, as against the implementation's."""
    stdout = as_text(process.stdout)
    world.judged = process
    if not helper:
        world.last, world.variables["last_stdout"] = process, stdout
    with findings.needing_evidence():
        expect = await resolve(world, wanted.expect) if wanted.expect else Expect()
        (check_helper if helper else check_implementation)(expect, process, world, findings)
    if not findings.failed:
        await capture(wanted.capture, stdout, "stdout", world, findings)


class Command(Step, kw_only=True):
    expect: Expectation | None = None
    capture: Captures = {}

    @property
    def outcome(self) -> Outcome:
        return Outcome(expect=self.expect, capture=self.capture)


class Run(Command, kw_only=True):
    run: Argv
    cwd: str | None = None
    env: dict[str, str | None] = {}
    unset_env: list[str] = []
    stdin: Text | None = None
    stdin_b64: Base64 | None = None
    timeout: Seconds | None = None
    background: str | None = None
    signal: Signalling | None = None
    quiet: bool = False
    """Keeps the command's output out of a failure's report."""

    def __post_init__(self) -> None:
        if self.background and self.capture:
            raise ValueError('a background command has no output yet; put "capture" in its wait step')

    def detail(self) -> str:
        return shlex.join(self.run)

    async def perform(self, world: World, findings: Findings) -> None:
        program = world.settings.implementation if self.run[0] == world.suite.manifest.command else self.run[0]
        env = with_env(world.env, self.env | dict.fromkeys(self.unset_env))
        text = None if self.stdin is None else as_bytes(joined(self.stdin))
        stdin = self.stdin_b64.data if self.stdin_b64 else text
        process = world.custody.start([program, *self.run[1:]], world.folder(self.cwd), env, stdin)
        world.commands.append(process)
        if self.signal and not await self.signal.send(process, world, findings):
            world.judged = process
        elif self.background:
            world.background[self.background] = process
        else:
            await process.finish(self.timeout or world.settings.run_timeout)
            await judge(process, self.outcome, world, findings)
        if self.quiet:
            world.judged = None


class Sh(Command, kw_only=True):
    sh: Text
    in_: Folder | None = msgspec.field(name="in", default=None)
    timeout: Seconds = 120

    async def perform(self, world: World, findings: Findings) -> None:
        process = world.start_shell(joined(self.sh), world.folder(self.in_))
        world.commands.append(process)
        await process.finish(self.timeout)
        await judge(process, self.outcome, world, findings, helper=True)


class Git(Command, kw_only=True):
    git: Argv
    in_: Folder | None = msgspec.field(name="in", default=None)
    stdin: Text | None = None

    async def perform(self, world: World, findings: Findings) -> None:
        stdin = None if self.stdin is None else as_bytes(joined(self.stdin))
        process = await world.git.run(world.folder(self.in_), *self.git, stdin=stdin)
        world.commands.append(process)
        await judge(process, self.outcome, world, findings, helper=True)


class NamedSignal(Signalling, kw_only=True):
    name: str


class Signal(Step):
    signal: NamedSignal

    async def perform(self, world: World, findings: Findings) -> None:
        await self.signal.send(world.process(self.signal.name), world, findings)


class Waiting(Outcome, kw_only=True):
    name: str
    timeout: Seconds | None = None


class Wait(Step):
    wait: str | Waiting
    capture: Captures = {}

    async def perform(self, world: World, findings: Findings) -> None:
        wanted = Waiting(name=self.wait) if isinstance(self.wait, str) else self.wait
        process = world.process(wanted.name)
        await process.finish(wanted.timeout or world.settings.run_timeout)
        await judge(process, Outcome(expect=wanted.expect, capture=wanted.capture | self.capture), world, findings)
