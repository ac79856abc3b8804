"""Running the acceptance test and reading its ledger (§2.4.1)."""

from typing import NamedTuple

from kogen_control.common import Failure, Json, parse_object, read, write
from kogen_control.custody.environment import which
from kogen_control.custody.process import Result
from kogen_control.custody.site import Site

STATUSES = ("passed", "failed", "skipped", "excluded", "invalid")


class Acceptance(NamedTuple):
    statuses: dict[str, list[str]]  # item id → the status of each of its rows
    outputs: dict[str, str]
    problem: str | None  # `tool_missing`, or a reason for which the candidate is at fault
    program: str
    result: Result

    def passed(self, item: str) -> bool:
        return set(self.statuses[item]) == {"passed"}

    @property
    def failing(self) -> list[str]:
        return [item for item in self.statuses if not self.passed(item)]

    def require_runner(self) -> None:
        if self.problem == "tool_missing":
            raise Failure("environment/tool_missing", f"{self.program} is not available")


def run_acceptance(site: Site, slug: str, ids: list[str]) -> Acceptance:
    adapter = site.project.adapter
    report = site.private_path("ledger.jsonl")
    argv = adapter.argv(adapter.candidate_path(slug), site.run_dir, has_mise=bool(which("mise", site.env)))
    env = {"KOGEN_LEDGER_REPORT": report, "KOGEN_INTENT_SLUG": slug}
    result = site.run("acceptance", argv, adapter.timeout_ms / 1000, env)
    output, data = result.output(), read(report) or b""
    write(f"{site.run_dir}/ledger.jsonl", data)

    rows = parse_rows(data)
    problem = None
    if result.timed_out:
        problem = "acceptance_timeout"
    elif not rows and (result.unavailable or adapter.unavailable(output)):
        problem = "tool_missing"
    elif rows is None:
        problem = "ledger_invalid"
    elif not rows:
        problem = "acceptance_compile_failed" if result.exit_status else "no_tagged_tests"
    counted = rows if rows and not problem else []
    by_item = {item: [row for row in counted if row["tag"] == f"{slug}/{item}"] for item in ids}
    statuses = {item: [row["status"] for row in found] for item, found in by_item.items()}
    outputs = adapter.item_outputs(output, {item: [row["test"] for row in found] for item, found in by_item.items()})

    tagged = {row["tag"].removeprefix(f"{slug}/") for row in counted if row["tag"].startswith(f"{slug}/")}
    all_passed = all(set(found) == {"passed"} for found in statuses.values())
    if not problem and (tagged - set(ids) or (result.exit_status and all_passed)):
        problem = "suite"
    return Acceptance(statuses, outputs, problem, argv[3] if argv[:2] == ["mise", "exec"] else argv[0], result)


def parse_rows(data: bytes) -> list[Json] | None:
    """The rows of a ledger, or None if any line is malformed."""
    rows = [parse_object(line) or {} for line in data.splitlines() if line.strip()]
    for row in rows:
        if set(row) != {"tag", "test", "status"} or row["status"] not in STATUSES:
            return None
        if not isinstance(row["tag"], str) or not isinstance(row["test"], str):
            return None
    return rows
