"""Findings in a check's output, and their identities (§2.4.4)."""

import re
from typing import NamedTuple

GNU_LINE = r"(?m)^([^:\n]+):(\d+)(?::(\d+))?: (error|warning|note): \[([^\]\s/]+/[^\]\s]+)\] ?(.*?)\r?$"
TEST_WORDS = {"test", "exunit", "minitest"}

Identity = tuple[str, str, str]


class Finding(NamedTuple):
    path: str
    rule: str
    message: str
    symbol: str = ""
    line: int = 1
    column: int = 1
    severity: str = "error"

    @property
    def identity(self) -> Identity:
        return self.path, self.rule, self.symbol

    @property
    def tool(self) -> str:
        return self.rule.partition("/")[0]

    @property
    def text(self) -> str:
        return f"{self.symbol}: {self.message}" if self.symbol else self.message


def gnu_findings(output: str) -> list[Finding]:
    found = []
    for path, line, column, severity, rule, message in re.findall(GNU_LINE, output) if ": [" in output else []:
        symbol = ""
        if TEST_WORDS & set(rule.split("/")) and ": " in message:  # only a test failure has a symbol
            symbol, message = message.split(": ", 1)
        found.append(Finding(path.removeprefix("./"), rule, message, symbol, int(line), int(column or 1), severity))
    return found
