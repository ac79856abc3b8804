"""An adjudication file: the differences that are known, each with who is right and why."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from kogen_fake.validation import InvalidInput, convert
from kogen_runner.diff.compare import Bucket, Difference
from kogen_runner.suite.folder import located, read_json

Filled = Annotated[str, msgspec.Meta(min_length=1)]


class Adjudication(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, frozen=True):
    case: Filled
    where: Filled
    """Both are globs. `where` also covers what lies below it."""
    bucket: Bucket | None = None
    right: Literal["left", "right", "both", "neither"]
    clause: Filled
    reason: Filled

    def covers(self, case_id: str, difference: Difference) -> bool:
        there = any(fnmatchcase(difference.where, pattern) for pattern in (self.where, f"{self.where}/*"))
        return there and fnmatchcase(case_id, self.case) and self.bucket in (None, difference.bucket)

    def __str__(self) -> str:
        who = "both are" if self.right == "both" else f"{self.right} is"
        return f"{who} right by {self.clause}: {self.reason}"


def read_adjudications(path: Path) -> list[Adjudication]:
    try:
        return convert(read_json(path), list[Adjudication])
    except InvalidInput as error:
        raise located(error, path) from None


def stale(entries: list[Adjudication], used: set[Adjudication], untried: set[str]) -> list[Adjudication]:
    """The entries that covered nothing, but for those whose cases were not all compared."""
    return [e for e in entries if e not in used and not any(fnmatchcase(case_id, e.case) for case_id in untried)]
