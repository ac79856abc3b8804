"""The JSON matchers that scripts and cases share. Values in, mismatches out; no I/O.

A matcher is a JSON value. An object names the keys that it cares about, a list matches element by element, a string
may be a `~regex` or a `$token`, and an object whose keys are `$operators` applies them all.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kogen_fake.validation import InvalidInput, suggest


class _Missing:
    def __repr__(self) -> str:
        return "nothing"


MISSING: Any = _Missing()
"""What is observed where a key is absent."""


class Mismatch(NamedTuple):
    path: str
    expected: Any
    observed: Any


def same(a: Any, b: Any) -> bool:
    """JSON equality: as `==`, but a boolean is never a number."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(value, b[key]) for key, value in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return isinstance(a, bool) == isinstance(b, bool) and bool(a == b)


def matches(matcher: Any, value: Any) -> bool:
    return next(_compare(matcher, value, ""), None) is None


def mismatches(matcher: Any, value: Any, path: str = "") -> list[Mismatch]:
    """Every place where `value` departs from a valid `matcher`."""
    return list(_compare(matcher, value, path))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _hex(*lengths: int) -> Callable[[Any], bool]:
    return lambda v: isinstance(v, str) and len(v) in lengths and not v.strip("0123456789abcdef")


TOKENS: dict[str, Callable[[Any], bool]] = {
    "$absent": lambda v: v is MISSING,
    "$any": lambda v: v is not MISSING,
    "$bool": lambda v: isinstance(v, bool),
    "$hex8": _hex(8),
    "$hex32": _hex(32),
    "$hex40": _hex(40),
    "$hex64": _hex(64),
    "$int": lambda v: type(v) is int,
    "$int_or_null": lambda v: v is None or type(v) is int,
    "$list": lambda v: isinstance(v, list),
    "$nonempty": lambda v: isinstance(v, str | list | dict) and len(v) > 0,
    "$null": lambda v: v is None,
    "$num": _is_number,
    "$obj": lambda v: isinstance(v, dict),
    "$sha": _hex(40, 64),
    "$str": lambda v: isinstance(v, str),
    "$str_or_null": lambda v: v is None or isinstance(v, str),
}


def subsequence_length(matchers: list[Any], values: list[Any]) -> int:
    """How many of `matchers`, from the first, are met in order by `values`."""
    rest = iter(values)
    for count, matcher in enumerate(matchers):
        if not any(matches(matcher, value) for value in rest):
            return count
    return len(matchers)


def _length(value: Any) -> Any:
    return len(value) if isinstance(value, str | list | dict) else MISSING


def _many(operand: Any) -> list[Any]:
    return operand if isinstance(operand, list) else [operand]


class _Operator(NamedTuple):
    operand: str  # A key of _OPERANDS.
    holds: Callable[[Any, Any], bool]  # Takes the operand and the value.


OPERATORS: dict[str, _Operator] = {
    "$any_of": _Operator("matchers", lambda ms, v: any(matches(m, v) for m in ms)),
    "$contains": _Operator(
        "matchers", lambda ms, v: isinstance(v, list) and all(any(matches(m, e) for e in v) for m in ms)
    ),
    "$contains_text": _Operator("texts", lambda ts, v: isinstance(v, str) and all(t in v for t in _many(ts))),
    "$each": _Operator("matcher", lambda m, v: isinstance(v, list) and all(matches(m, e) for e in v)),
    "$ge": _Operator("number", lambda n, v: _is_number(v) and v >= n),
    "$has_keys": _Operator("texts", lambda ks, v: isinstance(v, dict) and v.keys() >= set(_many(ks))),
    "$keys": _Operator("texts", lambda ks, v: isinstance(v, dict) and v.keys() == set(_many(ks))),
    "$le": _Operator("number", lambda n, v: _is_number(v) and v <= n),
    "$len": _Operator("number", lambda n, v: _length(v) == n),
    "$max_len": _Operator("number", lambda n, v: _length(v) is not MISSING and len(v) <= n),
    "$min_len": _Operator("number", lambda n, v: _length(v) is not MISSING and len(v) >= n),
    "$not": _Operator("matcher", lambda m, v: v is not MISSING and not matches(m, v)),
    "$object": _Operator("matcher", lambda m, v: isinstance(v, dict) and matches(m, v)),
    "$subsequence": _Operator("matchers", lambda ms, v: isinstance(v, list) and subsequence_length(ms, v) == len(ms)),
}

_OPERANDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "matcher": ("a matcher", lambda operand: True),
    "matchers": ("a list of matchers", lambda operand: isinstance(operand, list)),
    "number": ("a number", _is_number),
    "texts": ("a string or a list of strings", lambda operand: all(isinstance(t, str) for t in _many(operand))),
}


def _is_operator(key: str) -> bool:
    return key.startswith("$") and not key.startswith("$$") and key != "$exact"


def _compare(matcher: Any, value: Any, path: str) -> Iterator[Mismatch]:
    if isinstance(matcher, dict):
        if any(map(_is_operator, matcher)):
            for name, operand in matcher.items():
                yield from _apply(name, operand, value, path)
        elif isinstance(value, dict):
            yield from _compare_object(matcher, value, path)
        else:
            yield Mismatch(path, matcher, value)
    elif isinstance(matcher, list) and isinstance(value, list) and len(matcher) == len(value):
        for index, pair in enumerate(zip(matcher, value, strict=True)):
            yield from _compare(*pair, f"{path}[{index}]")
    elif not (_string_holds(matcher, value) if isinstance(matcher, str) else same(matcher, value)):
        yield Mismatch(path, matcher, value)


def _apply(name: str, operand: Any, value: Any, path: str) -> Iterator[Mismatch]:
    if OPERATORS[name].holds(operand, value):
        return
    # Point at the part that failed, where there is one.
    if name == "$each" and isinstance(value, list):
        for index, element in enumerate(value):
            yield from _compare(operand, element, f"{path}[{index}]")
    elif name == "$contains" and isinstance(value, list):
        yield Mismatch(path, {name: [m for m in operand if not any(matches(m, e) for e in value)]}, value)
    else:
        yield Mismatch(path, {name: operand}, value)


def _compare_object(matcher: dict[str, Any], value: dict[str, Any], path: str) -> Iterator[Mismatch]:
    wanted = {key[1:] if key.startswith("$$") else key: m for key, m in matcher.items() if key != "$exact"}
    if matcher.get("$exact"):
        wanted |= {key: "$absent" for key in value if key not in wanted}
    for key, inner in wanted.items():
        yield from _compare(inner, value.get(key, MISSING), f"{path}.{key}" if path else key)


def _string_holds(matcher: str, value: Any) -> bool:
    if matcher in TOKENS:
        return TOKENS[matcher](value)
    if matcher.startswith(("$$", "~~")):
        return bool(value == matcher[1:])
    if matcher.startswith("~"):
        return isinstance(value, str) and re.fullmatch(matcher[1:], value, re.DOTALL) is not None
    return bool(value == matcher)


def validate_regex(pattern: str, place: str = "") -> None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InvalidInput(place, f"the regex {pattern!r} does not compile: {error}") from None


def validate(matcher: Any, place: str = "") -> None:
    """Refuses a matcher with a slip that would otherwise be a check that never runs."""
    if isinstance(matcher, list):
        for index, element in enumerate(matcher):
            validate(element, f"{place}[{index}]")
    elif isinstance(matcher, dict):
        _validate_object(matcher, place)
    elif isinstance(matcher, str):
        if matcher.startswith("~") and not matcher.startswith("~~"):
            validate_regex(matcher[1:], place)
        elif re.fullmatch(r"\$[a-z]\w*", matcher) and matcher not in TOKENS:
            raise InvalidInput(place, f'unknown token "{matcher}"{suggest(matcher, TOKENS)}')


def _validate_object(matcher: dict[str, Any], place: str) -> None:
    operators = list(filter(_is_operator, matcher))
    for name in operators:
        if name not in OPERATORS:
            raise InvalidInput(place, f'unknown operator "{name}"{suggest(name, [*OPERATORS, "$exact"])}')
        description, fits = _OPERANDS[OPERATORS[name].operand]
        if not fits(matcher[name]):
            raise InvalidInput(f"{place}.{name}", f"expected {description}")
    if not isinstance(matcher.get("$exact", True), bool):
        raise InvalidInput(f"{place}.$exact", "expected true or false")
    for key, inner in matcher.items():
        if operators and key not in operators:
            raise InvalidInput(
                place, f'the key "{key}" stands beside the operator "{operators[0]}"; put it in "$object"'
            )
        if not operators or OPERATORS[key].operand.startswith("matcher"):
            validate(inner, f"{place}.{key}" if place else key)
