"""The Build auditor only observes (§3.8.2)."""

import orjson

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
            places = [field(report, "findings"), field(report, "warnings"), audits]
            text = orjson.dumps(places, default=lambda missing: None).decode()
            findings.check("the report and the audit events", "warn" in text.lower(), Note("a warning"), Note(text))
