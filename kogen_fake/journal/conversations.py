"""Placing a request among earlier ones without a scan: its turn, and the request whose prompt cache it should reuse.

The turn follows the published rule, which needs an unbroken prefix of items. The conversation must be found even
when that prefix is broken, since that is when a cache diagnosis matters.
"""

import re
from typing import Any

import orjson

from kogen_fake.journal.cache import CACHED_FIELDS
from kogen_fake.journal.record import Record
from kogen_fake.responses.request import SYSTEM_ROLES, ModelRequest, field

_THREAD_ID = re.compile(rb"\n[Tt][Hh][Rr][Ee][Aa][Dd]-[Ii][Dd]:(.+)")


class Conversations:
    def __init__(self) -> None:
        self._latest: dict[int, Record] = {}  # by 64-bit hashes of the keys below

    def place(self, request: ModelRequest, record: Record, parent: Record | None) -> None:
        """Fill in the turn and conversation. Raises orjson.JSONEncodeError for a body nested too deeply."""
        body, items, role, latest = request.body, request.items, request.role, self._latest
        dumps, sort = orjson.dumps, orjson.OPT_SORT_KEYS
        others = dict(body)
        given = others.pop("input", None)
        added_tools = [] if type(given) is not list or len(given) == len(items) else _additional_tools(given)
        record.fields_hash = hash(dumps([added_tools, *[others.pop(name, None) for name in CACHED_FIELDS]]))
        dumps([others, given if type(given) is dict else None])  # only to learn that it is not too deep
        hashes, prefixes = [], [prefix := hash(role)]  # prefixes[n] stands for the first n items
        for item in items:
            hashes.append(item_hash := hash(dumps(item, None, sort)))
            prefixes.append(prefix := hash((prefix, item_hash)))
        record.items_hash, record.item_count = prefixes[-1], len(items)

        thread = _THREAD_ID.search(b"\n" + request.packed_headers)
        thread_key = hash(("thread", thread[1] if thread else (role, str(body.get("prompt_cache_key")))))
        if parent is not None:
            request.fresh, request.turn, record.chained = False, (parent.turn or 0) + 1, True
            previous: Record | None = parent
        else:
            if not request.fresh and (extended := [latest[key] for key in latest.keys() & prefixes[:-1]]):
                request.turn = (max(extended, key=_index).turn or 0) + 1
            if thread:
                previous = latest.get(thread_key)
            else:
                previous = None if request.fresh else self._continued(request, hashes, prefixes, thread_key)
        record.turn, record.fresh = request.turn, request.fresh
        if previous is not None:
            record.previous, record.conversation = previous.index, previous.conversation
            kept = previous.item_count <= len(items) and prefixes[previous.item_count] == previous.items_hash
            record.prefix_intact = previous.fields_hash == record.fields_hash and (kept or record.chained)

        if not record.chained:
            record.keys = (thread_key, prefixes[-1], *([_anchor(items[-1], hashes[-1])] if items else ()))
        for key in record.keys:
            latest[key] = record

    def _continued(self, request: ModelRequest, hashes: list[int], prefixes: list[int], kin: int) -> Record | None:
        """The request that ended furthest into this one's items."""
        latest, items = self._latest, request.items
        if resent := latest.get(prefixes[-1]):
            return resent
        if not any(map(_is_from_model, items)):
            return None
        for count in range(len(items) - 1, 0, -1):
            if found := latest.get(prefixes[count]) or latest.get(_anchor(items[count - 1], hashes[count - 1])):
                return found
        found = latest.get(kin)
        return found if found is not None and found.item_count < len(items) else None

    def remember_response(self, record: Record) -> None:
        key = hash(("response", f"resp_{record.number}"))
        record.keys += (key,)
        self._latest[key] = record

    def response(self, response_id: Any) -> Record | None:
        return self._latest.get(hash(("response", str(response_id))))

    def forget(self, record: Record) -> None:
        for key in record.keys:
            if self._latest.get(key) is record:
                del self._latest[key]


def _index(record: Record) -> int:
    return record.index


def _additional_tools(given: list[Any]) -> list[Any]:
    return [item for item in given if field(item, "type") == "additional_tools"]


def _anchor(item: Any, item_hash: int) -> int:
    """What an item is known by even after its output was shortened."""
    call_id = field(item, "call_id")
    return hash(("anchor", str(item.get("type")), call_id) if isinstance(call_id, str) else ("anchor", item_hash))


def _is_from_model(item: Any) -> bool:
    return field(item, "role") not in ("user", *SYSTEM_ROLES)
