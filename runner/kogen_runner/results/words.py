"""Findings in words. Whatever an implementation printed stays text: it is quoted, clipped and made printable."""

import difflib
import json
from typing import Any

from kogen_runner.findings import Finding
from kogen_runner.results.model import Unmatched

_WIDTH = 400


def printable(text: str) -> str:
    """One line with no control character, so that it cannot move a cursor or start a command for a CI log."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def show(value: Any, width: int = _WIDTH) -> str:
    noted = isinstance(value, dict) and list(value) == ["$note"]
    text = str(value["$note"]) if noted else json.dumps(value, ensure_ascii=False)
    return printable(text if len(text) <= width else f"{text[:width]}…")


def sentence(finding: Finding, width: int = _WIDTH) -> str:
    relation = f"{finding.relation} " if finding.relation else ""
    expected, observed = show(finding.expected, width), show(finding.observed, width)
    return f"{printable(finding.where)}: expected {relation}{expected}, saw {observed}"


def lines(finding: Finding, verbose: bool) -> list[str]:
    """A sentence, or a diff where two texts of several lines differ."""
    texts = finding.expected, finding.observed
    if finding.relation != "the text" or not all(isinstance(t, str) and t.count("\n") > 1 for t in texts):
        return [sentence(finding, 10 * _WIDTH if verbose else _WIDTH)]
    diff = list(difflib.unified_diff(texts[0].split("\n"), texts[1].split("\n"), lineterm="", n=2))[2:]
    shown = [f"  | {printable(line)}" for line in diff[: None if verbose else 24]]
    more = ["  | … (-v shows more)"] if len(shown) < len(diff) else []
    return [f"{printable(finding.where)} differs (- expected, + seen):", *shown, *more]


def unmatched(request: Unmatched) -> list[str]:
    nearest = f"Nearest: {show(request.nearest)}" if request.nearest else "No step was left."
    conditions = [f"  {c.condition}  expected {show(c.expected)}   saw {show(c.observed)}" for c in request.conditions]
    return [printable(line) for line in (f"{request.request} matched no script step. {nearest}", *conditions)]
