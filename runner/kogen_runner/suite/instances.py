"""From a case file to its instances: rows, then includes, then projections."""

from dataclasses import dataclass
from typing import Any

from kogen_fake.validation import InvalidInput
from kogen_runner.kogen.projections import project
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.includes import with_includes
from kogen_runner.suite.rows import rows_of, substitute
from kogen_runner.suite.selection import CaseFile


@dataclass
class Instance:
    label: str | None
    """`<n>:<label>`, or None for a case without rows."""
    case: dict[str, Any]


def instances_of(suite: Suite, file: CaseFile, projected: bool) -> list[Instance]:
    body = {key: value for key, value in file.raw.items() if key not in ("rows", "rows_from", "rows_zip")}
    rows = rows_of(suite, file.header)
    instances = []
    for number, row in enumerate(rows or [{}], 1):
        label = f"{number}:{row.get('label', row.get('name', number))}" if rows else None
        try:
            case = with_includes(suite, substitute(body, "row", row))
            instances.append(Instance(label, project(case, projected)))
        except InvalidInput as error:
            raise in_row(error, label) from None
    return instances


def in_row(error: InvalidInput, label: str | None) -> InvalidInput:
    return InvalidInput(f"row {label}", str(error)) if label else error
