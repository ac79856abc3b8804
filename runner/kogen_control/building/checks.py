"""Running one check, its status, the baseline of a base, and excusing against it (§3.3, §3.7.2)."""

from typing import NamedTuple

from kogen_control.common import Failure, Json
from kogen_control.custody.process import Result
from kogen_control.custody.site import Site
from kogen_control.custody.workspace import Workspace
from kogen_control.formats.config import CheckSpec
from kogen_control.formats.findings import Finding, Identity

TAIL_LINES = 20


class Check(NamedTuple):
    spec: CheckSpec
    status: str
    result: Result
    findings: list[Finding]
    changed: list[str]
    excused: bool = False

    @property
    def blocks(self) -> bool:
        return self.status != "green" and not self.excused

    @property
    def identities(self) -> set[Identity]:
        return {finding.identity for finding in self.findings}

    def row(self) -> Json:
        """A Baseline row (§2.5.1). `line` is there for the approval card."""
        keys = ("path", "rule", "symbol", "message", "line")
        findings = [{key: getattr(finding, key) for key in keys} for finding in self.findings]
        return {"name": self.spec.name, "status": self.status, "exit_status": self.result.exit_status} | {
            "findings": findings
        }


def run_check(site: Site, workspace: Workspace, spec: CheckSpec) -> Check:
    """Run a check, and undo whatever it wrote to the tree."""
    adapter, before = site.project.adapter, workspace.tree()
    result = site.run_spec("check", spec)
    changed = workspace.changed(before, workspace.tree())
    if changed:
        workspace.reset_to(before)
    output = result.output().replace(f"{workspace.path}/", "") if result.exit_status != 0 else ""
    if result.timed_out:
        status = "timeout"
    elif result.unavailable or adapter.unavailable(output):
        status = "unavailable"
    elif changed:
        status = "mutating"
    else:
        status = "red" if result.exit_status else "green"
    return Check(spec, status, result, adapter.findings(output), changed)


def baseline(site: Site, workspace: Workspace) -> list[Json]:
    return [run_check(site, workspace, spec).row() for spec in site.project.config.checks]


def row_identities(row: Json) -> set[Identity]:
    return {(finding["path"], finding["rule"], finding["symbol"]) for finding in row["findings"]}


def is_excused(check: Check, rows: list[Json]) -> bool:
    base = next((row for row in rows if row["name"] == check.spec.name), None)
    if base is None or base["status"] == "green" or base["status"] != check.status:
        return False
    if check.identities and row_identities(base):
        return check.identities <= row_identities(base)
    return bool(base["exit_status"] == check.result.exit_status)


def run_acceptance_checks(site: Site, slug: str) -> None:
    """Run `acceptance_checks` on the staged test (§3.2.3, §3.3)."""
    adapter = site.project.adapter
    for spec in adapter.acceptance_checks:
        result = site.run_spec("acceptance-check", spec, adapter.candidate_path(slug))
        if result.unavailable:
            raise Failure("environment/tool_missing", f"{spec.argv[0]} is not available")
        if result.exit_status != 0:
            headline = f"acceptance check {spec.name} {'timed out' if result.timed_out else 'failed'}"
            raise Failure("check/acceptance_check_failed", "\n".join([headline, *result.tail(TAIL_LINES)]))
