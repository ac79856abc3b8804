"""The history of an instance: taken from a live world, written into a kept one, and read back from there."""

import contextlib
import glob
import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import orjson

from kogen_fake import matchers
from kogen_fake.validation import InvalidInput, convert
from kogen_runner.findings import NoEvidence
from kogen_runner.world.evidence import read_file, read_json
from kogen_runner.world.folders import write_file
from kogen_runner.world.placeholders import expand
from kogen_runner.world.processes import Process
from kogen_runner.world.world import World

T = TypeVar("T")
Record = dict[str, Any]

STATE_ROOTS = "home/.kogen/workspaces/*"
COMMANDS_FILE, FAKE_FILE = "commands.json", "fake-requests.json"
_KEPT_BYTES = 65536
_OAUTH = {"kind": "$str", "time_ms": "$num", "params": "$any"}
_REQUEST = {"index": "$int", "time_ms": "$num", "headers": "$obj", "step": "$any", "role": "$any", "turn": "$any"}


class Command(msgspec.Struct):
    command: str
    exit: int | None = None
    wall_ms: int = 0
    stdout: str = ""
    stderr: str = ""
    started_ms: int = 0
    ended_ms: int = 0
    side_effect: bool = False
    cut_short: str | None = None


class FakeLog(msgspec.Struct):
    requests: list[Record]
    oauth: list[Record]
    remaining: list[str]
    side_effects: list[Record]
    earlier_requests: list[Record] = []
    """Those from before a `fake` step reset the fake."""
    earlier_oauth: list[Record] = []

    @property
    def all_requests(self) -> list[Record]:
        return self.earlier_requests + self.requests

    @property
    def all_oauth(self) -> list[Record]:
        return self.earlier_oauth + self.oauth


@dataclass
class Journal:
    path: Path
    events: list[Record]
    """Its lines that are JSON objects."""
    flaw: str | None
    """How it is missing or torn."""
    run: Record
    """The `run.json` beside it, or nothing."""

    @property
    def started_ms(self) -> float:
        started = self.run.get("started_ms")
        return started if isinstance(started, int | float) else 0


@dataclass
class History:
    """None stands for no evidence."""

    root: Path
    commands: list[Command] | None
    fake: FakeLog | None
    journals: list[Journal]
    event_field: str = "event"


def read_journal(path: Path, run: Record) -> Journal:
    """Unlike a check, this keeps all that can be read."""
    journal = Journal(path, [], None, run)
    try:
        data = read_file(path)
    except NoEvidence as error:
        journal.flaw = f"missing ({error.observed})"
        return journal
    for number, line in enumerate(data.split(b"\n"), 1):
        event = None
        with contextlib.suppress(orjson.JSONDecodeError):
            event = orjson.loads(line)
        if isinstance(event, dict):
            journal.events.append(event)
        elif line.strip():
            journal.flaw = journal.flaw or f"torn at line {number}"
    journal.flaw = journal.flaw or (None if journal.events else "empty")
    return journal


def run_folders(root: Path) -> list[str]:
    return sorted(glob.glob(f"{glob.escape(str(root))}/{STATE_ROOTS}/runs/*/"))


def read_journals(root: Path, pattern: str | None = None) -> list[Journal]:
    """Those that a suite's own pattern names, or else Kogen's, of every checkout and oldest first."""
    if pattern:
        return [read_journal(root / path, {}) for path in sorted(glob.glob(pattern, root_dir=root, recursive=True))]
    journals = [read_journal(Path(folder, "events.jsonl"), _run_record(folder)) for folder in run_folders(root)]
    return sorted(journals, key=lambda journal: journal.started_ms)


def _run_record(folder: str) -> Record:
    with contextlib.suppress(NoEvidence):
        if isinstance(record := read_json(Path(folder, "run.json")), dict):
            return record
    return {}


async def journal_pattern(world: World) -> str | None:
    """The suite's own pattern, from the case folder."""
    if custom := world.suite.manifest.journal:
        with contextlib.suppress(NoEvidence):
            return os.path.relpath(world.path(await expand(world, custom.glob)), world.root)
    return None


def own_commands(world: World) -> list[Process]:
    """The implementation's, as against the case's scripts."""
    return [process for process in world.commands if process.argv[0] == world.settings.implementation]


def fake_log(world: World) -> FakeLog:
    if (session := world.session) is None:
        return FakeLog([], [], [], [])
    now = session.requests(), session.oauth_requests(), session.remaining(), session.side_effect_log()
    return FakeLog(*now, world.earlier_requests, world.earlier_oauth)


def _command(process: Process) -> Command:
    return Command(
        command=shlex.join(process.argv).encode(errors="replace").decode(),
        exit=process.exit,
        wall_ms=process.wall_ms,
        stdout=process.stdout[-_KEPT_BYTES:].decode(errors="replace"),
        stderr=process.stderr[-_KEPT_BYTES:].decode(errors="replace"),
        started_ms=process.started_ms,
        ended_ms=process.ended_ms,
        side_effect=process.side_effect,
        cut_short=process.cut_short,
    )


async def history_of(world: World) -> History:
    journals, custom = read_journals(world.root, await journal_pattern(world)), world.suite.manifest.journal
    commands = [_command(process) for process in world.commands]
    return History(world.root, commands, fake_log(world), journals, custom.event_field if custom else "event")


def write_history(history: History) -> None:
    """Writes what a kept world cannot show by itself: the fake's side, and the commands."""
    for name, value in ((FAKE_FILE, history.fake), (COMMANDS_FILE, history.commands)):
        write_file(history.root / name, msgspec.json.format(msgspec.json.encode(value)))


def read_kept(path: Path, kind: type[T]) -> T | None:
    """None if the file is absent or unreadable."""
    try:
        return convert(read_json(path), kind)
    except (NoEvidence, InvalidInput):
        return None


def read_history(root: Path, pattern: str | None, event_field: str) -> History:
    commands, fake = read_kept(root / COMMANDS_FILE, list[Command]), read_kept(root / FAKE_FILE, FakeLog)
    if fake and not matchers.matches([{"$each": _REQUEST}, {"$each": _OAUTH}], [fake.all_requests, fake.all_oauth]):
        fake = None
    return History(root, commands, fake, read_journals(root, pattern), event_field)
