"""Cache diagnosis: how much of the previous turn's prompt a request kept, and where it first differs.

A provider caches a prefix of the prompt, which is built from these fields and then the items, whatever their
order in the body.
"""

from collections.abc import Iterator
from typing import Any

import orjson

from kogen_fake.responses.request import field, input_items, listed

CACHED_FIELDS = ("model", "prompt_cache_key", "reasoning", "tools", "text", "instructions")
_CONTEXT = 60  # bytes shown on each side of a break
_ABSENT = object()


def diagnose(previous: Any, current: Any, *, chained: bool) -> dict[str, Any]:
    """With `chained`, the provider holds the earlier items, so only the fields can break the prefix."""
    before, after = _parts(previous), _parts(current)
    if chained:
        after = {**{name: after[name] for name in CACHED_FIELDS}, **dict(list(before.items())[len(CACHED_FIELDS) :])}
    sizes = {name: len(_bytes(value)) for name, value in before.items()}
    kept, kept_items, broken = 0, 0, None
    for name, old in before.items():
        new = after.get(name, _ABSENT)
        is_item = name not in CACHED_FIELDS
        if _bytes(old, sort=is_item) != _bytes(new, sort=is_item):
            kept += _common_length(_bytes(old), _bytes(new)) if name not in ("model", "prompt_cache_key") else 0
            broken = _describe(name, old, new)
            break
        kept += sizes[name]
        kept_items += is_item
    total = sum(sizes.values())
    return {
        "kept_bytes": kept,
        "previous_bytes": total,
        "kept_ratio": round(kept / total, 4) if total else 1.0,
        "kept_items": kept_items,
        "previous_items": len(before) - len(CACHED_FIELDS),
        "break": broken,
    }


def _parts(body: Any) -> dict[str, Any]:
    parts = {name: _ABSENT if field(body, name) is None else body[name] for name in CACHED_FIELDS}
    items = listed(field(body, "input")) or input_items(body)
    return parts | {f"input[{index}]": item for index, item in enumerate(items)}


def _bytes(value: Any, *, sort: bool = False) -> bytes:
    """Key order is part of a tool's schema as the model sees it, but not of an item."""
    if value is _ABSENT:
        return b""
    sort = sort and field(value, "type") != "additional_tools"
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort else None)


def _children(path: str, old: Any, new: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield f"{path}.{key}", old.get(key, _ABSENT), new.get(key, _ABSENT)
    elif isinstance(old, list) and isinstance(new, list):
        for index in range(max(len(old), len(new))):
            yield f"{path}[{index}]", *(side[index] if index < len(side) else _ABSENT for side in (old, new))  # type: ignore[misc]


def _describe(path: str, old: Any, new: Any) -> dict[str, Any]:
    """The innermost value that differs, and the first byte of it that does."""
    sort = path.startswith("input[") and field(old, "type") != "additional_tools"
    while child := next(
        (c for c in _children(path, old, new) if _bytes(c[1], sort=sort) != _bytes(c[2], sort=sort)), None
    ):
        path, old, new = child
    both_text = isinstance(old, str) and isinstance(new, str)
    was, now = (value.encode() if both_text else _bytes(value) for value in (old, new))
    byte = _common_length(was, now)
    window = slice(max(0, byte - _CONTEXT), byte + _CONTEXT)
    change = "added" if old is _ABSENT else "removed" if new is _ABSENT else "reordered" if old == new else "changed"
    return {
        "path": path,
        "byte": byte,
        "change": change,
        "was": was[window].decode(errors="ignore"),
        "now": now[window].decode(errors="ignore"),
    }


def _common_length(first: bytes, second: bytes) -> int:
    low, high = 0, min(len(first), len(second))
    while low < high:  # halving keeps the comparisons in C
        middle = (low + high + 1) // 2
        if first[low:middle] == second[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
