"""A verification (§3.7.1, §3.7.2): the fixers, the checks, then the acceptance tests."""

import time
from contextlib import suppress

from kogen_control.building.checks import Check, is_excused, row_identities, run_check
from kogen_control.building.job import Bench
from kogen_control.common import compact, new_id, since_ms, write
from kogen_control.custody.process import Result
from kogen_control.formats.findings import Finding
from kogen_control.formats.ledger import Acceptance, run_acceptance

FLAKES_EXCUSED = 2


class Verification:
    """Verifies the bench's tree, and journals the result under `rung`."""

    def __init__(self, bench: Bench, rung: str) -> None:
        job, workspace, started = bench.job, bench.workspace, time.monotonic()
        tampered = bench.guard.mismatches()
        fixes = {spec.name: bench.site.run_spec("fix", spec) for spec in job.config.fix}
        self.failed_fixes: dict[str, Result] = {name: fix for name, fix in fixes.items() if fix.exit_status != 0}
        self.own_findings = [Finding(".", f"fix/{name}", "the fixer failed") for name in self.failed_fixes]
        for path in sorted({*tampered, *bench.guard.mismatches()}):
            self.own_findings.append(Finding(path, f"protected/{path}", "the file is approved and protected"))

        self.tree = workspace.tree()
        self.checks = [_judged(bench, run_check(bench.site, workspace, spec)) for spec in job.config.checks]
        self.acceptance = accept(bench)
        self.blocking = [check for check in self.checks if check.blocks]
        self.findings = self.own_findings + [finding for check in self.blocking for finding in check.findings]
        self.passing = len(job.intent.ids) - len(self.acceptance.failing)
        self.count = (
            len({finding.identity for finding in self.findings})
            + sum(not check.findings for check in self.blocking)
            + len(self.acceptance.failing)
        )
        self.green = self.count == 0 and self.acceptance.problem is None
        self.landable = self.green and any(item.kind == "test" for item in job.intent.items)

        if self.findings:
            write(f"{job.run.dir}/gate-findings-{new_id()}.json", compact([row._asdict() for row in self.findings]))
        job.run.event(
            "verification",
            rung=rung,
            tree=self.tree,
            result="green" if self.green else "red",
            checks=[check.row() | {"excused": check.excused} for check in self.checks],
            acceptance=[
                {"id": item, "status": "pass" if self.acceptance.passed(item) else "fail", "demoted": False}
                for item in job.intent.ids
            ],
            count=self.count,
        )
        job.run.event("phase_timing", phase="gate", wall_ms=since_ms(started))

    @property
    def only_acceptance_failed(self) -> bool:
        return bool(self.acceptance.failing) and not self.blocking and not self.own_findings


def accept(bench: Bench) -> Acceptance:
    """Run the acceptance tests, which must leave the tree as it was (§2.4.1)."""
    before = bench.workspace.tree()
    acceptance = run_acceptance(bench.site, bench.job.slug, bench.job.intent.ids)
    if bench.workspace.tree() == before:
        return acceptance
    bench.workspace.reset_to(before)
    return acceptance._replace(problem=acceptance.problem or "tree_mutated")


def _judged(bench: Bench, check: Check) -> Check:
    return check._replace(excused=is_excused(check, bench.job.baseline) or _is_flake(bench, check))


def _is_flake(bench: Bench, check: Check) -> bool:
    """Failed tests get one retry. If it passes, up to two that also fail on the base are excused."""
    if check.status != "red" or not check.findings or not all(finding.symbol for finding in check.findings):
        return False
    job, workspace = bench.job, bench.workspace
    if run_check(bench.site, workspace, check.spec).status != "green":
        return False
    candidate = workspace.tree()
    workspace.reset_to(workspace.base)
    on_base = run_check(bench.site, workspace, check.spec)
    workspace.reset_to(candidate)
    known = on_base.identities.union(*(row_identities(row) for row in job.baseline if row["name"] == check.spec.name))
    if len(check.identities) <= FLAKES_EXCUSED and check.identities <= known:
        evidence = {"check": check.spec.name, "retry": "green", "base": on_base.status}
        with suppress(OSError):  # without its evidence the check stays red
            job.run.event("flake_excused", **evidence, excused=sorted(check.identities))
            return True
    return False
