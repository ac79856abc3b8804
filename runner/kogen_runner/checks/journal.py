"""Assertions on the implementation's own record of a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import UNSET, UnsetType

from kogen_fake import matchers
from kogen_runner.checks.files import matching
from kogen_runner.checks.inspection import Inspection
from kogen_runner.findings import Findings, NoEvidence
from kogen_runner.kogen.layout import DEFAULT_SLUG
from kogen_runner.values import Matcher, Strict
from kogen_runner.world.evidence import read_json_lines
from kogen_runner.world.placeholders import expand
from kogen_runner.world.world import World


class Events(Strict):
    slug: str = DEFAULT_SLUG
    run: int = -1
    subsequence: list[Matcher] = []
    contains: list[Matcher] = []
    absent: list[Matcher] = []
    count: dict[str, Matcher] = {}
    each: Matcher | UnsetType = UNSET
    all: Matcher | UnsetType = UNSET
    first: Matcher | UnsetType = UNSET
    last: Matcher | UnsetType = UNSET
    sequence_equal: tuple[int | str, int | str] | None = None
    """Two run numbers of the slug, or two slugs."""


class RunJson(Strict, kw_only=True):
    slug: str = DEFAULT_SLUG
    run: int = -1
    match: Matcher


@dataclass
class Journal:
    events: list[dict[str, Any]]
    field: str
    """The key that holds an event's name."""

    def matcher(self, wanted: Any) -> Any:
        """A bare string stands for the event of that name."""
        return {self.field: wanted} if isinstance(wanted, str) else wanted

    def select(self, wanted: Any) -> list[dict[str, Any]]:
        matcher = self.matcher(wanted)
        return [event for event in self.events if matchers.matches(matcher, event)]

    def nearest(self, wanted: Any) -> Any:
        """What to show in place of an event that is not there: those of its name, or else all the names."""
        name = self.matcher(wanted).get(self.field) if isinstance(wanted, str | dict) else None
        named: list[Any] = self.select(name) if isinstance(name, str) else []
        return named or [event.get(self.field) for event in self.events]


async def _journal_paths(world: World, slug: str) -> list[Path]:
    if custom := world.suite.manifest.journal:
        return [Path(path) for path in matching(world, await expand(world, custom.glob))]
    return [run.folder / "events.jsonl" for run in world.kogen.runs(slug)]


async def read_journal(world: World, slug: str, run: int = -1) -> Journal:
    paths, custom = await _journal_paths(world, slug), world.suite.manifest.journal
    if not -len(paths) <= run < len(paths):
        where = f"the journal {custom.glob}" if custom else f"the journal of {slug}"
        raise NoEvidence(where, "a run" if run == -1 else f"run number {run}", f"{len(paths)} runs")
    events = read_json_lines(paths[run])
    if not events or not all(isinstance(event, dict) for event in events):
        raise NoEvidence(str(paths[run]), "one JSON object a line", "other values" if events else "an empty journal")
    return Journal(events, custom.event_field if custom else "event")


async def check_events(wanted: Events, seen: Inspection) -> None:
    journal, findings = await read_journal(seen.world, wanted.slug, wanted.run), seen.findings
    events = journal.events
    _check_order([matcher.raw for matcher in wanted.subsequence], journal, findings)
    for matcher in wanted.contains:
        findings.check("events", journal.select(matcher.raw), matcher.raw, journal.nearest(matcher.raw), "to contain")
    for matcher in wanted.absent:
        found = journal.select(matcher.raw)
        findings.check("events", not found, matcher.raw, found, "not to contain")
    for name, count in wanted.count.items():
        findings.match(f"the number of {name} events", count.raw, len(journal.select(name)))
    if wanted.each is not UNSET:
        findings.match("events", {"$each": journal.matcher(wanted.each.raw)}, events)
    if wanted.all is not UNSET:
        findings.match("events", wanted.all.raw, events)
    for where, edge, event in (
        ("the first event", wanted.first, events[0]),
        ("the last event", wanted.last, events[-1]),
    ):
        if edge is not UNSET:
            findings.match(where, journal.matcher(edge.raw), event)
    if wanted.sequence_equal:
        one, other = [await _outline(seen.world, wanted.slug, run) for run in wanted.sequence_equal]
        findings.text("the events of runs {} and {}".format(*wanted.sequence_equal), one, other)


def _check_order(wanted: list[Any], journal: Journal, findings: Findings) -> None:
    if wanted:
        met = matchers.subsequence_length([journal.matcher(matcher) for matcher in wanted], journal.events)
        missing = wanted[min(met, len(wanted) - 1)]
        shown = [e.get(journal.field) for e in journal.events] if journal.select(missing) else journal.nearest(missing)
        relation = f"to contain, after the {met} listed before it," if met else "to contain"
        findings.check("events", met == len(wanted), missing, shown, relation)


async def _outline(world: World, slug: str, run: int | str) -> str:
    journal = await (read_journal(world, run) if isinstance(run, str) else read_journal(world, slug, run))
    return "".join(f"{e.get(journal.field)}: {', '.join(sorted(e.keys() - {'ts'}))}\n" for e in journal.events)


async def check_run_json(wanted: RunJson, seen: Inspection) -> None:
    seen.findings.match("run.json", wanted.match.raw, seen.world.kogen.run(wanted.slug, wanted.run).record)


async def check_runs_count(wanted: dict[str, Matcher], seen: Inspection) -> None:
    for slug, count in wanted.items():
        seen.findings.match(f"the number of runs of {slug}", count.raw, len(await _journal_paths(seen.world, slug)))
