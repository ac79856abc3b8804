"""How a request's body was written, which its parsed value no longer shows."""

import re
from collections.abc import Iterator
from typing import Any

from kogen_runner.world.evidence import parse_json

_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')


def encoding_of(raw: bytes, where: str) -> dict[str, Any]:
    """The top-level keys in order, the objects below them whose keys are unsorted, and the spare white space."""
    body = parse_json(raw, where)
    fields = body if isinstance(body, dict) else {}
    return {
        "fields": " ".join(fields),
        "unsorted": [path for key, inner in fields.items() for path in _unsorted(inner, key)],
        "white_space": len(re.findall(rb"\s", _STRING.sub(b"", raw))),
    }


def _unsorted(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _unsorted(inner, f"{path}[{index}]")
    elif isinstance(value, dict):
        if list(value) != sorted(value):
            yield path
        for key, inner in value.items():
            yield from _unsorted(inner, f"{path}.{key}")
