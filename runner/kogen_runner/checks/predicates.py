"""Predicates on a sequence of values, and the two checks that use them. The values are opaque here."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, Protocol

from kogen_fake import matchers
from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.findings import Findings, HarnessError, Note

ENTRY_POINTS = "kogen_conformance.predicates"


class Predicate(Protocol):
    def __call__(self, before: Sequence[Any], value: Any, /) -> str | None:
        """None if `value` may follow the values `before` it. Otherwise, in words, what was expected in its place."""


def _pairwise(holds: Callable[[Any, Any], bool], expected: str) -> Predicate:
    return lambda before, value: None if not before or holds(before[-1], value) else expected


def _numbers(order: Callable[[Any, Any], bool], words: str) -> Predicate:
    def holds(a: Any, b: Any) -> bool:
        return matchers.matches(["$num", "$num"], [a, b]) and order(a, b)

    return _pairwise(holds, f"a number {words} the one before")


def _extends(a: Any, b: Any) -> bool:
    return isinstance(a, list | str) and type(a) is type(b) and matchers.same(a, b[: len(a)])


BUILT_IN: dict[str, Predicate] = {
    "decreasing": _numbers(operator.gt, "below"),
    "different": _pairwise(lambda a, b: not matchers.same(a, b), "a value other than the one before"),
    "equal": _pairwise(matchers.same, "the same value as the one before"),
    "extends": _pairwise(_extends, "a list or text that starts with the one before"),
    "increasing": _numbers(operator.lt, "above"),
    "non_decreasing": _numbers(operator.le, "not below"),
    "non_increasing": _numbers(operator.ge, "not above"),
}


@cache
def named(name: str) -> Predicate:
    """A built-in predicate, or one that an installed package offers."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    from importlib.metadata import entry_points

    offered = entry_points(group=ENTRY_POINTS)
    if name not in offered.names:
        raise InvalidInput("", f'unknown predicate "{name}"{suggest(name, [*BUILT_IN, *offered.names])}')
    try:
        function = offered[name].load()
    except Exception as error:
        raise InvalidInput("", f'the predicate "{name}" cannot be loaded: {error!r}') from None

    def guarded(before: Sequence[Any], value: Any) -> str | None:
        try:
            answer = function(before, value)
        except Exception as error:
            raise HarnessError(f'the predicate "{name}" raised {error!r}') from None
        if answer is None or isinstance(answer, str):
            return answer
        raise HarnessError(f'the predicate "{name}" gave {answer!r}; it must give None, or what it expected')

    return guarded


def _answers(predicate: Predicate, values: Sequence[Any], start: int) -> Iterable[tuple[int, str | None]]:
    before = list(values[:start])
    for index in range(start, len(values)):
        yield index, predicate(before, values[index])
        before.append(values[index])


def _enough(where: str, values: Sequence[Any], least: int, findings: Findings) -> bool:
    if len(values) < least:
        findings.fail(where, "at least one pair" if least > 1 else "at least one value", f"{len(values)} values")
    return len(values) >= least


def check_invariant(
    where: str, values: Sequence[Any], predicate: Predicate, findings: Findings, pairs: bool = False
) -> None:
    """The predicate holds at every point, or with `pairs` at every point that has one before it."""
    if _enough(where, values, 1 + pairs, findings):
        for index, expected in _answers(predicate, values, int(pairs)):
            if expected is not None:
                findings.at_point(where, Note(expected), values, index)
                return
        findings.check(where, True, None, None)


def check_fixed_point(where: str, values: Sequence[Any], within: int, equal: Predicate, findings: Findings) -> None:
    """Among the first `within` values, two consecutive ones are equal."""
    if _enough(where, values, 2, findings):
        if any(answer is None for _, answer in _answers(equal, values[:within], 1)):
            findings.check(where, True, None, None)
        else:
            expected = Note(f"a value equal to the one before, within {within} points")
            findings.at_point(where, expected, values, min(within, len(values)) - 1)
