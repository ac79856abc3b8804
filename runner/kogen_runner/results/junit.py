"""A results file as JUnit XML: a test suite for each profile, and a test case for each case."""

from collections import defaultdict
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import click

from kogen_runner.results import words
from kogen_runner.results.file import Results
from kogen_runner.results.model import CaseResult
from kogen_runner.results.terminal import case_lines
from kogen_runner.results.verdict import verdict
from kogen_runner.values import many

_ELEMENTS = {"fail": "failure", "error": "error", "skip": "skipped", "unimplemented": "skipped"}


def render(results: Results) -> str:
    meta, cases = results.meta, list(results.cases)
    if not results.complete:  # Or a reader that only counts failures would show a run that died as green.
        reason = f"the run ended early, and {len(results.missing)} selected cases have no result"
        cases.append(CaseResult(id="the-run-finished", profile="run", status="error", reason=reason))
    profiles = defaultdict(list)
    for case in cases:
        profiles[case.profile].append(case)
    root = Element("testsuites", _totals(meta.suite, cases))
    facts = {"implementation": meta.kogen, "platform": meta.platform, "verdict": verdict(results).word}
    for profile, members in profiles.items():
        suite = SubElement(root, "testsuite", _totals(profile, members), timestamp=words.printable(meta.started))
        _properties(suite, facts)
        for case in sorted(members, key=lambda case: case.id):
            _case(suite, case, meta.rerun)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _totals(name: str, cases: list[CaseResult]) -> dict[str, str]:
    elements = [_ELEMENTS.get(case.status) for case in cases]
    return {
        "name": words.printable(name),
        "tests": str(len(cases)),
        "failures": str(elements.count("failure")),
        "errors": str(elements.count("error")),
        "skipped": str(elements.count("skipped")),
        "time": f"{sum(case.duration_ms for case in cases) / 1000:.3f}",
    }


def _properties(parent: Element, facts: dict[str, str]) -> None:
    properties = SubElement(parent, "properties")
    for name, value in facts.items():
        SubElement(properties, "property", name=name, value=words.printable(value))


def _case(suite: Element, case: CaseResult, rerun: list[str]) -> None:
    names = {"name": case.id, "classname": case.profile, "file": case.file, "time": f"{case.duration_ms / 1000:.3f}"}
    element = SubElement(suite, "testcase", {key: words.printable(value) for key, value in names.items()})
    _properties(element, {"title": case.title, "spec": ", ".join(many(case.spec))})
    if case.status != "pass":
        messages = words.messages(case) or [case.status]
        outcome = SubElement(element, _ELEMENTS[case.status], message=messages[0])
        if case.status in ("fail", "error"):
            lines = map(click.unstyle, case_lines(case, rerun, verbose=True)) if case.details else messages
            outcome.text = "\n".join(lines)
