"""Writes `.kogen/project.yaml` in the strict YAML subset of §2.6."""

import json
import re
from collections.abc import Iterator
from typing import Any

from kogen_fake.validation import InvalidInput

_PLAIN = re.compile(r"(?!---|\.\.\.)(?:[\w./$~(+]|-(?=[\w-]))(?:[\w./$~()+*=@ -]*[\w./$~()+*=@-])?")
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def merged(base: Any, changes: Any) -> Any:
    """Maps merge unless they hold `"$replace": true`, null deletes a key, and all else replaces."""
    if not isinstance(changes, dict):
        return changes
    result = dict(base) if isinstance(base, dict) and not changes.get("$replace") else {}
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif key != "$replace":
            result[key] = merged(result.get(key), value)
    return result


def dump(document: dict[str, Any]) -> str:
    return "".join(f"{line}\n" for line in (_block(document) if document else ["{}"]))


def _scalar(value: Any) -> str:
    if not isinstance(value, str):
        return json.dumps(value)
    if found := _UNWRITABLE.search(value):
        raise InvalidInput("project", f"Kogen's YAML cannot hold {found[0]!a}; write the file with project_yaml")
    return value if _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else _scalar(value)


def _is_block(value: Any) -> bool:
    return bool(value) if isinstance(value, dict) else isinstance(value, list) and any(map(_is_block, value))


def _block(value: dict[str, Any] | list[Any]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if _is_block(inner):
                yield f"{_scalar(key)}:"
                yield from (f"  {line}" for line in _block(inner))
            else:
                yield f"{_scalar(key)}: {_flow(inner)}"
        return
    for element in value:
        first, *rest = _block(element) if isinstance(element, dict) and element else [_flow(element)]
        yield f"- {first}"
        yield from (f"  {line}" for line in rest)
