"""Edge tests (§3.1): generated from the Request, run before landing, and never landed themselves."""

import re

from kogen_control.building.advisers import ask
from kogen_control.building.rung import Rung
from kogen_control.common import bytes_of, text_of
from kogen_control.formats.ledger import run_acceptance
from kogen_control.provider import prompts


def examine(rungs: list[Rung]) -> None:
    """Each green rung must pass tests of its own, and is ranked by how it does on the others'."""
    tests = {rung: _generate(rung) for rung in rungs}
    for rung in rungs:
        for author, test in tests.items():
            failures = _failures(rung, test)
            rung.job.run.event("edge_tests", rung=rung.label, author=author.label, failures=failures)
            if author is rung:
                rung.edge_failures = failures
                rung.reason = "edge_tests_failed" if failures else rung.reason
            else:
                rung.cross_failures += failures


def _generate(rung: Rung) -> bytes:
    job = rung.job
    message = f"Request:\n{job.intent.request}\nWrite it in the style of this test:\n{text_of(job.test)}"
    text = ask(job, "edge", "auditor", prompts.EDGE_WRITER, message, rung.label) or ""
    fenced = re.search(r"(?ms)^```[^\n]*\n(.*?)^```", text)
    return bytes_of(fenced[1] if fenced else text)


def _failures(rung: Rung, test: bytes) -> int:
    """The edge test stands in for the acceptance test for one run."""
    job, workspace = rung.job, rung.bench.workspace
    verified = workspace.tree()
    workspace.put(job.project.adapter.candidate_path(job.slug), test)
    found = run_acceptance(rung.bench.site, job.slug, job.intent.ids)
    workspace.reset_to(verified)
    failed = sum(status != "passed" for statuses in found.statuses.values() for status in statuses)
    return failed or int(found.result.exit_status != 0)
