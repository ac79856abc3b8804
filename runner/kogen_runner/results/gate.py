"""The `--gate` decision: whether a run is exactly as good as its expectations file says."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kogen_runner.results.expectations import UNCLASSIFIED
from kogen_runner.results.file import Results
from kogen_runner.results.model import CaseResult
from kogen_runner.results.words import printable


class Decision(NamedTuple):
    complete: bool
    new: list[str]
    """The cases that failed without being classified, and all that the harness could not judge."""
    fixed: list[str]
    """The classified cases that passed. Their entries must go, or they would excuse the next regression."""
    known: list[str]
    """The classified cases that failed."""

    @property
    def green(self) -> bool:
        return self.complete and not self.new and not self.fixed


def standing(case: CaseResult, classes: Mapping[str, str]) -> str | None:
    """The list of a `Decision` that the case belongs in, if any."""
    classified = classes.get(case.id, UNCLASSIFIED) != UNCLASSIFIED
    if case.status == "fail" and classified:
        return "known"
    if case.status in ("fail", "error"):
        return "new"
    return "fixed" if case.status == "pass" and classified else None


def decide(results: Results, classes: Mapping[str, str]) -> Decision:
    """`classes` is what `read_expectations` gives. With none, this is green exactly when `results` is."""
    new, fixed, known = (
        sorted(case.id for case in results.cases if standing(case, classes) == name)
        for name in ("new", "fixed", "known")
    )
    return Decision(results.complete, new, fixed, known)


def lines(decision: Decision) -> Iterator[str]:
    counts = f"{len(decision.new)} new, {len(decision.known)} known, {len(decision.fixed)} now passing"
    counts += "" if decision.complete else "; the run ended early"
    yield f"Gate: {'green' if decision.green else 'red'} ({counts})"
    if decision.new:
        yield printable(f"  New failures: {', '.join(decision.new)}")
    if decision.fixed:
        yield printable(f"  Now passing, so remove them from the expectations file: {', '.join(decision.fixed)}")
