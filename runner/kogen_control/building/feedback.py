"""What a red verification tells the builder (§3.7.3)."""

import os
from collections import Counter

from kogen_control.building.checks import Check
from kogen_control.building.gate import Verification
from kogen_control.custody.process import Result
from kogen_control.formats.findings import Finding

FINDINGS_PER_TOOL, FINDINGS_TOTAL, MESSAGE_CHARS = 10, 20, 200
TAIL_LINES, TAIL_CHARS = 8, 600


def feedback(gate: Verification, tmp_dir: str, advice: list[str]) -> str:
    failed = _failed_commands(gate)
    lines = _finding_lines(gate.findings) + _check_notes(gate)
    lines += [f"raw log: {result.log}" for _, result in failed]
    for name, result in failed[:1]:
        tail = "\n".join(result.tail(TAIL_LINES)).replace(tmp_dir, "$TMPDIR").replace(os.path.expanduser("~"), "$HOME")
        lines += [f"raw tail (first failed step {name}):", *tail[-TAIL_CHARS:].splitlines()]
    lines += _acceptance_lines(gate) + advice
    lines += [
        f'Base-red warning: check "{check.spec.name}" still has only findings recorded at approval.'
        for check in gate.checks
        if check.excused
    ]
    return "\n".join([*lines, _last_line(gate)])


def failure_lines(gate: Verification) -> list[str]:
    """The failures alone, for the summary that a later rung gets (§3.6)."""
    return _finding_lines(gate.findings) + _check_notes(gate) + _acceptance_lines(gate)


def _failed_commands(gate: Verification) -> list[tuple[str, Result]]:
    failed = [(f"fix/{name}", result) for name, result in gate.failed_fixes.items()]
    failed += [(check.spec.name, check.result) for check in gate.blocking]
    if gate.acceptance.failing or gate.acceptance.problem:
        failed.append(("acceptance", gate.acceptance.result))
    return failed


def _finding_lines(findings: list[Finding]) -> list[str]:
    lines: list[str] = []
    shown: Counter[str] = Counter()
    for finding in findings:
        if shown[finding.tool] < FINDINGS_PER_TOOL and len(lines) < FINDINGS_TOTAL:
            shown[finding.tool] += 1
            text = finding._replace(message=finding.message[:MESSAGE_CHARS]).text
            lines.append(f"{finding.path}:{finding.line}:{finding.column}: {finding.severity}: [{finding.rule}] {text}")
    left_out = Counter(finding.tool for finding in findings) - shown
    return lines + [f"… {count} more {tool} findings" for tool, count in left_out.items()]


def _check_notes(gate: Verification) -> list[str]:
    return [f"check {check.spec.name}: {note}" for check in gate.blocking if (note := _note(check))]


def _note(check: Check) -> str | None:
    if check.status == "unavailable":
        return f"{check.spec.argv[0]} is not available, but it ran on the base"
    if check.status == "timeout":
        return f"timed out after {check.spec.timeout_ms / 1000:g} s"
    if check.status == "mutating":
        return f"changed {', '.join(check.changed)}"
    return None if check.findings else f"exited {check.result.exit_status}"


def _acceptance_lines(gate: Verification) -> list[str]:
    acceptance = gate.acceptance
    lines = [
        f"acceptance {item}: {next((row for row in acceptance.statuses[item] if row != 'passed'), 'failed')}"
        for item in acceptance.failing
    ]
    return lines + ([f"acceptance run: {acceptance.problem}"] if acceptance.problem else [])


def _last_line(gate: Verification) -> str:
    severities = Counter(finding.severity for finding in gate.findings)
    tools = ", ".join(f"{tool} {count}" for tool, count in Counter(row.tool for row in gate.findings).items())
    checks = ", ".join(f"{check.spec.name}={check.status}" for check in gate.checks)
    return (
        f"gate: {severities['error']} errors, {severities['warning']} warnings ({tools or 'none'}); "
        f"checks {checks}; acceptance {gate.passing}/{len(gate.acceptance.statuses)}"
    )
