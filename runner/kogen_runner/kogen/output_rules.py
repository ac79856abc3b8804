"""What §1.1 asks of everything that a Kogen prints."""

import re

from kogen_runner.findings import Findings, Note

_WARNINGS = (
    r"land: warning: .+"
    r"|kogen: warning: sandbox unavailable: .+; building unconfined"
    r"|kogen: moved: account in \.kogen/project\.yaml; use kogen provider use chatgpt --as .+ --project .+"
)
_STDERR = re.compile(rf"shaper .*|{_WARNINGS}")
_STDERR_IN_FORMAT_CASES = re.compile(rf"shaper pass=\d+ role=\S+ .+|{_WARNINGS}")


def check_stdout(text: str, no_trailing_spaces: bool, findings: Findings) -> None:
    findings.check("stdout", not text or text.endswith("\n"), Note("a newline at the end"), text[-80:])
    for flaw, rule in (("\r", "no carriage return"), (" \n", "no trailing space"))[: 1 + no_trailing_spaces]:
        if (at := text.find(flaw)) >= 0:
            number, start = text.count("\n", 0, at) + 1, text.rfind("\n", 0, at) + 1
            findings.check(f"stdout line {number}", False, Note(rule), text[start : at + 1])


def check_stderr(lines: list[str], profile: str, findings: Findings) -> None:
    allowed = _STDERR_IN_FORMAT_CASES if profile == "format" else _STDERR
    stray = next((line for line in lines if not allowed.fullmatch(line)), None)
    findings.check("stderr", stray is None, Note("only the progress and warning lines of §1.1"), stray)
