"""The `expect` conditions, as one table: what each looks at, and how it compares."""

import string
from collections.abc import Callable, Container, Iterator
from typing import Any, NamedTuple

from kogen_fake import matchers
from kogen_fake.responses import request as read
from kogen_fake.responses.request import ModelRequest
from kogen_fake.script.steps import Expect, many

_WORD_CHARACTERS = string.ascii_letters + string.digits + "_-"
AUDITORS = ("test_auditor", "requirement_auditor")


class Miss(NamedTuple):
    condition: str
    expected: Any
    observed: Any


Comparison = Callable[[str, Any, Any], list[Miss]]


def excerpt(text: str, start: int, end: int) -> str:
    """Without a word that a cut goes through: half a credential would escape masking."""
    part = text[max(start, 0) : end]
    trimmed = part.lstrip(_WORD_CHARACTERS) if start > 0 else part
    return (trimmed.rstrip(_WORD_CHARACTERS) if end < len(text) else trimmed) or part[:8]


def _equal(name: str, expected: Any, observed: Any) -> list[Miss]:
    return [] if expected == observed else [Miss(name, expected, observed)]


def _role(name: str, expected: str, observed: str) -> list[Miss]:
    return [] if expected == "auditor" and observed in AUDITORS else _equal(name, expected, observed)


def _same_names(name: str, expected: list[str], observed: list[str] | None) -> list[Miss]:
    return _equal(name, sorted(expected), observed)


def _contains(name: str, expected: Any, observed: str | None) -> list[Miss]:
    return [Miss(name, text, observed) for text in many(expected) if observed is None or text not in observed]


def _lacks(name: str, expected: Any, observed: str) -> list[Miss]:
    found = ((text, observed.find(text)) for text in many(expected))
    return [Miss(name, text, excerpt(observed, at - 200, at + len(text) + 200)) for text, at in found if at >= 0]


def _matches(name: str, expected: Any, observed: Any) -> list[Miss]:
    return [Miss(miss.path, miss.expected, miss.observed) for miss in matchers.mismatches(expected, observed, name)]


# Cheap conditions come first, since matching stops at the first that fails.
CONDITIONS: dict[str, tuple[Callable[[ModelRequest], Any], Comparison]] = {
    "role": (lambda request: request.role, _role),
    "turn": (lambda request: request.turn, _equal),
    "fresh": (lambda request: request.fresh, _equal),
    "model": (lambda request: read.field(request.body, "model"), _equal),
    "effort": (lambda request: read.field(read.field(request.body, "reasoning"), "effort"), _equal),
    "last_item_type": (lambda request: read.item_type(request.items[-1]) if request.items else None, _equal),
    "callable_tools": (lambda request: read.callable_tool_names(request.body), _same_names),
    "tools": (lambda request: read.tool_names(request.body), _same_names),
    "instructions_contains": (lambda request: read.instructions(request.body), _contains),
    "last_output_contains": (lambda request: request.last_output, _contains),
    "last_user_contains": (lambda request: request.last_user, _contains),
    "system_prompt_contains": (lambda request: read.system_prompt(request.body), _contains),
    "input_contains": (lambda request: request.text, _contains),
    "input_not_contains": (lambda request: request.text, _lacks),
    "headers": (lambda request: read.unpack_headers(request.packed_headers), _matches),
    "body": (lambda request: request.body, _matches),
}


class Conditions:
    """The conditions that one step states."""

    __slots__ = ("_after", "_stated", "searching")

    def __init__(self, expect: Expect) -> None:
        self._stated = [(name, value) for name in CONDITIONS if (value := getattr(expect, name)) is not None]
        self._after = many(expect.after or [])
        self.searching = any(CONDITIONS[name][1] not in (_equal, _role) for name, _ in self._stated)

    def hold(self, request: ModelRequest, seen: dict[str, Any], served: Container[str]) -> bool:
        return not (self._stated or self._after) or next(self.misses(request, seen, served), None) is None

    def misses(self, request: ModelRequest, seen: dict[str, Any], served: Container[str]) -> Iterator[Miss]:
        """The conditions that fail. `seen` keeps what was read from this request, for the next step's sake."""
        for step_id in self._after:
            if step_id not in served:
                yield Miss("after", step_id, "not served yet")
        for name, expected in self._stated:
            observe, compare = CONDITIONS[name]
            if name not in seen:
                seen[name] = observe(request)
            yield from compare(name, expected, seen[name])
