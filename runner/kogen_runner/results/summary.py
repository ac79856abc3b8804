"""The summary of a run, as lines for a terminal or a log."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import click

from kogen_runner.results import verdict
from kogen_runner.results.expectations import UNCLASSIFIED
from kogen_runner.results.file import Results
from kogen_runner.results.model import CaseResult
from kogen_runner.results.words import printable

COLOURS = {"pass": "green", "fail": "red", "error": "magenta", "skip": "yellow", "unimplemented": "yellow"}
_VERDICT_COLOURS = {"conformant on this host": "green", "not conformant": "red", "incomplete": "yellow"}


def summary(results: Results, classes: dict[str, str], clauses: bool) -> Iterator[str]:
    """With `clauses`, also the table by spec clause."""
    yield from _table("profile", _by_profile(results))
    if clauses and (cases := verdict.by_clause(results)):
        yield ""
        yield from _table("clause", cases)
    if clauses and results.meta.clauses:
        lacking = verdict.uncovered(results.meta.clauses, list(verdict.by_clause(results)))
        yield printable(f"Clauses that no case of this run covers: {', '.join(lacking) or 'none'}")
    yield ""
    yield from map(printable, _lists(results, classes))
    if results.meta.suite_digest:
        modified = ", modified since it was locked" if results.meta.suite_modified else ""
        yield printable(f"Suite: {results.meta.suite} {results.meta.suite_version or ''} ".replace("  ", " ")) + (
            f"({results.meta.suite_digest[:12]}{modified})"
        )
    word, why = verdict.verdict(results)
    subject = " on the control" if results.meta.control else ""
    yield f"Verdict{subject}: {click.style(word, fg=_VERDICT_COLOURS[word], bold=True)} ({why})"


def _by_profile(results: Results) -> dict[str, list[CaseResult]]:
    counted = [case for case in results.cases if verdict.counts_for_implementation(case)]
    rows: dict[str, list[CaseResult]] = {profile: [] for profile in results.meta.profiles}
    for case in counted:
        rows.setdefault(case.profile, []).append(case)
    if rows.get("format"):  # Wording is weighed apart from behaviour (§C.1).
        wording = rows.pop("format")
        rows |= {"all behaviour": [case for case in counted if case.profile != "format"], "format": wording}
    rows["total"] = counted
    rows["offline (not counted)"] = [case for case in results.cases if not verdict.counts_for_implementation(case)]
    return {name: cases for name, cases in rows.items() if cases or name == "total"}


def _table(heading: str, rows: dict[str, list[CaseResult]]) -> Iterator[str]:
    width = max(len(printable(name)) for name in [heading, *rows])
    columns = [s for s in COLOURS if s != "unimplemented" or any(c.status == s for cs in rows.values() for c in cs)]
    yield click.style(
        "  ".join([heading.ljust(width), "cases", *(c.rjust(5) for c in columns), "instances"]), bold=True
    )
    for name, cases in rows.items():
        counts = Counter(str(case.status) for case in cases)
        cells = [
            click.style(str(counts[c]).rjust(max(5, len(c))), fg=COLOURS[c] if counts[c] else None) for c in columns
        ]
        instances = f"{sum(c.instances.passed for c in cases)}/{sum(c.instances.total for c in cases)}"
        yield "  ".join([printable(name).ljust(width), f"{len(cases):5}", *cells, instances.rjust(9)])


def _lists(results: Results, classes: dict[str, str]) -> Iterator[str]:
    groups = defaultdict(list)
    for case in sorted(results.cases, key=lambda case: case.id):
        if case.status in ("fail", "error"):
            groups[f"Not passing, {classes.get(case.id, UNCLASSIFIED)}"].append(case.id)
        elif case.status == "pass" and case.id in classes:
            groups["Classified, but passing"].append(case.id)
        elif case.status != "pass":
            groups[f"Not run, {case.reason or case.status}"].append(case.id)
    for heading, ids in sorted(groups.items()):
        yield f"{heading} ({len(ids)}): {', '.join(ids)}"
