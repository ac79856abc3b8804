"""What a check found, as data. Reports turn it into words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import msgspec
import orjson

from kogen_fake import matchers

_KEPT_CHARACTERS = 4000


class Finding(msgspec.Struct, omit_defaults=True):
    """`where` was expected [`relation`] `expected`, and `observed` was seen."""

    where: str
    expected: Any
    observed: Any
    outcome: Literal["held", "failed"]
    relation: str = ""
    timeout: bool = False
    """It failed because time ran out, not because something wrong was seen."""
    neighbours: dict[str, Any] = {}
    """Where `observed` is a point of a sequence: the points on either side, by index."""


class Note(msgspec.Struct):
    """A description that stands in for a value, such as "no such file"."""

    text: str = msgspec.field(name="$note")


class NoEvidence(Exception):
    """What a check needs is absent or unreadable. That fails the check, whatever it asserts."""

    def __init__(self, where: str, expected: str, observed: str) -> None:
        super().__init__(f"{where}: expected {expected}, saw {observed}")
        self.where, self.expected, self.observed = where, expected, observed


class HarnessError(Exception):
    """The case could not be carried out, so it says nothing about the implementation."""


class Skip(Exception):
    """The instance does not apply on this host."""


class Findings(list[Finding]):
    """The findings of one step."""

    messages: tuple[str, str] = "", ""
    """The case's own words for a success and for a failure, not yet expanded."""

    @property
    def failed(self) -> list[Finding]:
        return [finding for finding in self if finding.outcome == "failed"]

    def check(self, where: str, holds: object, expected: Any, observed: Any, relation: str = "") -> bool:
        where = bounded(where)  # It may hold a file name that the implementation chose.
        if holds:
            self.append(Finding(where, None, None, "held"))
        else:
            self.append(Finding(where, bounded(expected), bounded(observed), "failed", relation))
        return bool(holds)

    def fail(self, where: str, expected: str, observed: str) -> None:
        self.check(where, False, Note(expected), Note(observed))

    def too_late(self, where: str, expected: Any, observed: str) -> None:
        self.check(where, False, expected, Note(observed))
        self[-1].timeout = True

    def at_point(self, where: str, expected: Any, values: Sequence[Any], index: int) -> None:
        """A failure at one point of a sequence."""
        self.check(f"{where} [{index}]", False, expected, values[index])
        self[-1].neighbours = {str(i): bounded(values[i]) for i in (index - 1, index + 1) if 0 <= i < len(values)}

    @contextmanager
    def needing_evidence(self) -> Iterator[None]:
        """Missing evidence fails the checks inside, and lets those after them run."""
        try:
            yield
        except NoEvidence as error:
            self.fail(error.where, error.expected, error.observed)

    def equal(self, where: str, expected: Any, observed: Any) -> bool:
        return self.check(where, matchers.same(expected, observed), expected, observed)

    def match(self, where: str, matcher: Any, value: Any) -> bool:
        found = matchers.mismatches(matcher, value)
        for path, expected, observed in found[:10]:
            self.check(f"{where} {path}".rstrip(), False, expected, observed)
        return not found and self.check(where, True, matcher, value)

    def text(self, where: str, expected: str, observed: str) -> bool:
        """Exact text. A long one is kept from a little before its first difference."""
        if expected != observed and max(len(expected), len(observed)) > _KEPT_CHARACTERS:
            differs = next((i for i, (a, b) in enumerate(zip(expected, observed, strict=False)) if a != b), None)
            start = max(0, (min(len(expected), len(observed)) if differs is None else differs) - 200)
            return self.check(f"{where} from character {start}", False, expected[start:], observed[start:], "the text")
        return self.check(where, expected == observed, expected, observed, "the text")


def bounded(value: Any) -> Any:
    """A JSON value of bounded size, whatever the implementation produced."""
    if value is matchers.MISSING:
        value = Note("nothing")
    if isinstance(value, Note):
        return {"$note": bounded(value.text)}
    if isinstance(value, str):
        kept = value[:_KEPT_CHARACTERS].encode(errors="backslashreplace").decode()
        return kept if len(value) <= _KEPT_CHARACTERS else f"{kept}… ({len(value):,} characters)"
    try:
        encoded = orjson.dumps(value)
    except TypeError:
        return bounded(Note(ascii(value)))
    return value if len(encoded) <= _KEPT_CHARACTERS else bounded(Note(encoded.decode()))
