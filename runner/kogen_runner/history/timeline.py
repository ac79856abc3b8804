"""A history on one line of time: commands, requests, journal events and side effects."""

import re
from collections.abc import Callable, Iterator

import orjson

from kogen_runner.checks.requests import describe
from kogen_runner.history.record import Command, FakeLog, History, Journal
from kogen_runner.results.model import Moment

_FIRST, _LAST, _WIDTH = 40, 160, 240
_MS_SINCE_1970 = range(10**12, 10**13)


def timeline(history: History, redact: Callable[[str], str], whole: bool = False) -> list[Moment]:
    """Unless `whole`, a long line loses its end, and a long timeline its middle."""
    commands = [moment for command in history.commands or () for moment in _of_command(command)]
    moments = list(_of_fake(history.fake)) if history.fake else []
    start = min((moment.at_ms for moment in commands + moments), default=0)
    for journal in history.journals:
        moments += _of_journal(journal, history.event_field, start, len(history.journals) > 1, whole)
    moments = sorted(moments + commands, key=lambda moment: moment.at_ms)  # Within a millisecond, causes stay first.
    start = start or (moments[0].at_ms if moments else 0)
    if not whole and (left_out := len(moments) - _FIRST - _LAST) > 0:
        moments[_FIRST:-_LAST] = [Moment(moments[_FIRST].at_ms, "…", f"{left_out:,} more; `inspect` shows them all")]
    for moment in moments:
        text = redact(moment.text if whole else moment.text[: 10 * _WIDTH]).replace(str(history.root), "{case}")
        moment.at_ms -= start
        moment.text = text if whole or len(text) <= _WIDTH else f"{text[:_WIDTH]}…"
    return moments


def _of_command(command: Command) -> Iterator[Moment]:
    name = re.sub(r"\A[^\s']*/", "", command.command).replace("'\"'\"'", "'")
    yield Moment(command.started_ms, "side effect" if command.side_effect else "command", name)
    ending = f"killed, as it {command.cut_short}" if command.cut_short else f"{command.exit}"
    last_line = (command.stdout.strip() or command.stderr.strip()).rpartition("\n")[2]
    text = f"{ending} ({' '.join(name.split()[:3])}){': ' if last_line else ''}{last_line}"
    bad = bool(command.cut_short or (command.side_effect and command.exit))
    yield Moment(command.ended_ms, "exit", text, bad)


def _of_fake(fake: FakeLog) -> Iterator[Moment]:
    for record in fake.all_requests:
        unmatched = record["step"] is None
        answer = "matched no script step" if unmatched else f'served by "{record["step"]}"'
        text = f"{describe(record).removeprefix('request ')} {answer}, HTTP {record.get('status', 'unknown')}"
        yield Moment(record["time_ms"], "request", text, unmatched)
    for record in fake.all_oauth:
        yield Moment(record["time_ms"], "oauth", f"{record['kind']}, HTTP {record.get('status', 'unknown')}")


def _of_journal(journal: Journal, event_field: str, at: int, named: bool, whole: bool) -> Iterator[Moment]:
    """Events keep their order, whatever their times say. One without a usable time stays with the one before."""
    prefix = f"[{(journal.path.parent if journal.run else journal.path).name[:8]}] " if named else ""
    for number, event in enumerate(journal.events):
        if type(ts := event.get("ts")) is int and ts in _MS_SINCE_1970:
            at = max(at, ts) if number else ts
        shown = event.items() if whole or not _FIRST <= number < len(journal.events) - _LAST else ()
        fields = (f"{key}={_short(value)}" for key, value in shown if key not in (event_field, "ts"))
        yield Moment(at, "event", " ".join([f"{prefix}{event.get(event_field)}", *fields]))
    if journal.flaw:
        yield Moment(at, "event", f"{prefix}the journal is {journal.flaw}", bad=True)


def _short(value: object) -> str:
    try:
        text = value if isinstance(value, str) else orjson.dumps(value).decode()
    except TypeError:  # Nested too deeply.
        return "…"
    return re.sub(r"\b([0-9a-f]{8})[0-9a-f]{24,56}\b", r"\1…", text)
