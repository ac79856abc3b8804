"""Rows: one case file, many instances."""

import json
import re
from typing import Any

from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.kogen.help_pages import GENERATORS
from kogen_runner.suite.case import Header, RowSource
from kogen_runner.suite.folder import Suite, read_json


def rows_of(suite: Suite, header: Header) -> list[dict[str, Any]] | None:
    if header.rows is not None and header.rows_from is not None:
        raise InvalidInput("rows_from", 'give either "rows" or "rows_from"')
    rows = header.rows if header.rows_from is None else _read_rows(suite, header.rows_from)
    if rows == []:
        raise InvalidInput("rows_from", "gives no rows, so the case would check nothing")
    if header.rows_zip is None:
        return rows
    if rows is None or len(rows) != len(header.rows_zip):
        raise InvalidInput("rows_zip", f"has {len(header.rows_zip)} rows, but the case has {len(rows or [])}")
    return [row | extra for row, extra in zip(rows, header.rows_zip, strict=True)]


def _read_rows(suite: Suite, source: RowSource) -> list[dict[str, Any]]:
    if source.generator:
        return GENERATORS[source.generator](suite.data)
    from jsonpointer import resolve_pointer

    document = read_json(suite.data / str(source.data))
    values = resolve_pointer(document, source.pointer, None) if source.pointer[:1] in ("", "/") else None
    if not isinstance(values, list):
        raise InvalidInput("rows_from.pointer", f'"{source.pointer}" does not lead to a list in {source.data}')
    return [(v if isinstance(v, dict) else {"value": v}) | {"index": i} for i, v in enumerate(values)]


def substitute(value: Any, name: str, row: dict[str, Any]) -> Any:
    """Replaces `{<name>.x}` in every string and key, and splices a list element `{*<name>.x}`."""
    reference, splice = re.compile(rf"\{{{name}\.([^{{}}\s]+)\}}"), re.compile(rf"\{{\*{name}\.([^{{}}\s]+)\}}")

    def lookup(key: str) -> Any:
        if key not in row:
            raise InvalidInput(f"{{{name}.{key}}}", f'there is no "{key}" to put here{suggest(key, row)}')
        return row[key]

    def inline(found: re.Match[str]) -> str:
        return text if isinstance(text := lookup(found[1]), str) else json.dumps(text, ensure_ascii=False)

    def elements(element: Any) -> list[Any]:
        if isinstance(element, str) and (found := splice.fullmatch(element)):
            if not isinstance(spliced := row.get(found[1], []), list):
                raise InvalidInput(element, "only a list can be spliced")
            return spliced
        return [walk(element)]

    def walk(node: Any) -> Any:
        if isinstance(node, dict):
            return {reference.sub(inline, key): walk(inner) for key, inner in node.items()}
        if isinstance(node, list):
            return [new for element in node for new in elements(element)]
        if isinstance(node, str):
            return lookup(found[1]) if (found := reference.fullmatch(node)) else reference.sub(inline, node)
        return node

    return walk(value)
