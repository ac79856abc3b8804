"""Where two JSON values differ, and how gravely. Nothing is sorted to make them agree."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal, get_args

import msgspec

from kogen_fake.matchers import same

Bucket = Literal[
    "agree",
    "undetermined",
    "kind-only",
    "order-only",
    "disagree",
    "left-silent",
    "right-silent",
    "left-error",
    "right-error",
    "both-error",
    "nondeterministic",
]
BUCKETS: tuple[Bucket, ...] = get_args(Bucket)
"""From the mildest to the gravest."""

NOTHING = {"$note": "nothing"}
_LONGEST_ALIGNED = 2000  # Aligning takes quadratic time; longer lists are compared place by place.


class Difference(msgspec.Struct, omit_defaults=True):
    where: str
    bucket: Bucket
    left: Any
    right: Any
    instance: str | None = None
    excuse: str | None = None
    """The adjudication or the declared race that covers it."""


def _exact(value: Any, key_order: bool) -> bytes:
    return msgspec.json.encode(value, order=None if key_order else "deterministic")


def _equal_but_for_type(a: Any, b: Any) -> bool:
    """Such as 1, 1.0 and "1", or true and "true"."""
    text, other = (a, b) if isinstance(a, str) else (b, a)
    if isinstance(text, str) and not isinstance(other, str):
        with contextlib.suppress(msgspec.DecodeError):
            return same(msgspec.json.decode(text), other)
    return same(a, b)


def differences(a: Any, b: Any, key_order: bool = False, where: str = "") -> Iterator[Difference]:
    """In the order of `a`. With `key_order`, the order of an object's keys counts too."""
    if _exact(a, key_order) == _exact(b, key_order):
        return
    if NOTHING in (a, b):
        yield Difference(where, "disagree", a, b)
    elif isinstance(a, dict) and isinstance(b, dict):
        if key_order and where and a.keys() == b.keys() and list(a) != list(b):
            yield Difference(where, "order-only", list(a), list(b))
        for key in a | b:
            yield from differences(a.get(key, NOTHING), b.get(key, NOTHING), key_order, f"{where}/{key}".lstrip("/"))
    elif isinstance(a, list) and isinstance(b, list):
        yield from _of_lists(a, b, key_order, where)
    else:
        yield Difference(where, "kind-only" if _equal_but_for_type(a, b) else "disagree", a, b)


def _of_lists(a: list[Any], b: list[Any], key_order: bool, where: str) -> Iterator[Difference]:
    left, right = ([_exact(item, key_order) for item in items] for items in (a, b))
    if Counter(left) == Counter(right):
        first = next(index for index, item in enumerate(left) if item != right[index])
        yield Difference(f"{where}/{first}", "order-only", a[first], b[first])
        return
    spans = [(0, len(a), 0, len(b))]
    if len(a) != len(b) and max(len(a), len(b)) <= _LONGEST_ALIGNED:
        spans = [span[1:] for span in SequenceMatcher(None, left, right).get_opcodes() if span[0] != "equal"]
    for start, end, other_start, other_end in spans:
        for index, pair in enumerate(zip_longest(a[start:end], b[other_start:other_end], fillvalue=NOTHING), start):
            yield from differences(*pair, key_order, f"{where}/{index}")
