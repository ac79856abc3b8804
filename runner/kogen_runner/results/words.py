"""Findings in words. Whatever an implementation printed stays text: it is quoted, clipped and made printable."""

import difflib
import json
from typing import Any

from kogen_runner.findings import Finding
from kogen_runner.results.model import CaseResult, InstanceResult, Unmatched

_WIDTH = 400


def printable(text: str) -> str:
    """One line with no control character, so that it cannot move a cursor or start a command for a CI log."""
    text = text.replace("##[", "##\\[")  # GitHub's and Azure's runners obey this anywhere in a line.
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def show(value: Any, width: int = _WIDTH) -> str:
    noted = isinstance(value, dict) and list(value) == ["$note"]
    text = str(value["$note"]) if noted else json.dumps(value, ensure_ascii=False)
    return printable(text if len(text) <= width else f"{text[:width]}…")


def sentence(finding: Finding, width: int = _WIDTH) -> str:
    relation = f"{finding.relation} " if finding.relation else ""
    expected, observed = show(finding.expected, width), show(finding.observed, width)
    return f"{printable(finding.where)}: expected {relation}{expected}, saw {observed}"


def diff(finding: Finding) -> list[str]:
    """Empty unless the finding is about two texts of several lines."""
    texts = finding.expected, finding.observed
    if finding.relation != "the text" or not all(isinstance(t, str) and t.count("\n") > 1 for t in texts):
        return []
    return list(difflib.unified_diff(texts[0].split("\n"), texts[1].split("\n"), lineterm="", n=2))[2:]


def lines(finding: Finding, verbose: bool) -> list[str]:
    """A sentence, or a diff where two texts of several lines differ."""
    if not (changes := diff(finding)):
        width = 10 * _WIDTH if verbose else _WIDTH
        return [sentence(finding, width), *(f"  [{i}] is {show(v, width)}" for i, v in finding.neighbours.items())]
    shown = [f"  | {printable(line)}" for line in changes[: None if verbose else 24]]
    more = ["  | … (-v shows more)"] if len(shown) < len(changes) else []
    return [f"{printable(finding.where)} differs (- expected, + seen):", *shown, *more]


def place(instance: InstanceResult) -> str:
    """Where the instance ended."""
    return printable(f"step {instance.step}: {instance.kind.removeprefix('run ')}" if instance.step else instance.kind)


def messages(case: CaseResult) -> list[str]:
    """Why a case did not pass, from the fields that the original runner writes too."""
    found = [
        (f"[{failure.instance}] " if failure.instance else "") + message
        for failure in case.failures
        for message in (*failure.messages, failure.harness_error)
        if message
    ]
    return [printable(message) for message in found or [case.reason or ""] if message]


def unmatched(request: Unmatched) -> list[str]:
    nearest = f"Nearest: {show(request.nearest)}" if request.nearest else "No step was left."
    conditions = [f"  {c.condition}  expected {show(c.expected)}   saw {show(c.observed)}" for c in request.conditions]
    return [printable(line) for line in (f"{request.request} matched no script step. {nearest}", *conditions)]
