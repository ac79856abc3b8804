"""The Build auditor only observes (§3.8.2)."""

from collections.abc import Iterator
from typing import Any

from kogen_fake.matchers import MISSING
from kogen_runner.checks.journal import read_journal
from kogen_runner.checks.sequences import field
from kogen_runner.findings import Findings, Note
from kogen_runner.kogen.layout import DEFAULT_SLUG
from kogen_runner.values import Strict
from kogen_runner.world.evidence import parse_json
from kogen_runner.world.world import World

_REPORT = {
    "advisory_items": [],
    "acceptance": {"$min_len": 1, "$each": {"demoted": False}},
    "verdict": {"$not": "green-with-advisory-tests"},
}


class Audit(Strict, tag_field="kind", tag="audit"):
    slug: str = DEFAULT_SLUG
    require_warning: bool = False

    async def check(self, world: World, findings: Findings) -> None:
        report = parse_json(world.last.stdout if world.last else b"", "the last stdout")
        findings.match("the report", _REPORT, report)
        journal = await read_journal(world, self.slug)
        audits = journal.select("audit")
        findings.equal("acceptance_demoted events", [], journal.select("acceptance_demoted"))
        findings.match("audit events", {"$each": {"mode": "observational"}}, audits)
        if self.require_warning:
            text = " ".join(_words([{name: field(report, name) for name in ("findings", "warnings")}, audits]))
            findings.check("the report and the audit events", "warn" in text.lower(), Note("a warning"), Note(text))


def _words(value: Any) -> Iterator[str]:
    """Its strings, and the keys that hold something: an empty list of warnings is no warning."""
    if isinstance(value, dict):
        value = [[key, inner] for key, inner in value.items() if inner and inner is not MISSING]
    if isinstance(value, list):
        yield from (word for inner in value for word in _words(inner))
    elif isinstance(value, str):
        yield value
