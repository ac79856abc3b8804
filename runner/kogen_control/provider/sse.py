"""Reading a Responses stream (§4.3): framing, events and assembly. There is no I/O here."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from kogen_control.common import Json, parse_object
from kogen_control.provider.errors import error

LIMIT_WORDS = ("usage_limit", "usage limit", "rate_limit", "rate limit")


class Call(NamedTuple):
    id: str
    name: str
    arguments: Json


class Reply(NamedTuple):
    text: str
    calls: list[Call]
    items: list[Json]


def frames(body: bytes, whole: bool = True) -> Iterator[bytes]:
    """The data of each frame. A last frame with no blank line after it counts only in a `whole` stream."""
    *ended, last = body.replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n\n")
    for frame in [*ended, last] if whole else ended:
        lines = (line[5:].removeprefix(b" ") for line in frame.split(b"\n") if line.startswith(b"data:"))
        data = b"\n".join(lines)
        if data.strip() not in (b"", b"[DONE]"):
            yield data


class Stream:
    def __init__(self, body: bytes, whole: bool = True) -> None:
        self.items: list[Json] = []
        self.completed: list[Json] = []
        self.incomplete: Json | None = None
        self.failure: str | None = None
        self.malformed = False
        self._unfinished_text: list[str] = []
        for data in frames(body, whole):
            self._take(parse_object(data))

    def _take(self, event: Json | None) -> None:
        if event is None:
            self.malformed = True
            return
        kind = event.get("type")
        if kind in ("error", "response.failed") or event.get("error") is not None:
            self.failure = self.failure or _failure_class(json.dumps(event).lower())
        elif kind == "response.output_item.done":
            self.malformed |= not isinstance(event.get("item"), dict)
            self.items += _objects([event.get("item")])
            self._unfinished_text = []
        elif kind == "response.output_text.delta":
            self._unfinished_text.append(str(event.get("delta", "")))
        elif kind == "response.completed":
            self.completed.append(_object(event.get("response")))
        elif kind == "response.incomplete":
            self.incomplete = _object(event.get("response"))

    def progress(self) -> list[Json]:
        """What a continuation keeps (§4.9.4): the finished items, and the text of an unfinished message."""
        part = {"type": "output_text", "text": "".join(self._unfinished_text)}
        return self.items + ([{"type": "message", "role": "assistant", "content": [part]}] if part["text"] else [])

    def usage(self) -> Json:
        """§4.9.5: `input` leaves out the cached tokens, and a missing count stays null."""
        usage = _object((self.incomplete or next(iter(self.completed), {})).get("usage"))
        details = _object(usage.get("input_tokens_details"))
        total, cached = _count(usage.get("input_tokens")), _count(details.get("cached_tokens"))
        if total is not None and cached is not None and cached > total:
            total = cached = None
        return {
            "input": None if total is None or cached is None else total - cached,
            "cached_input": cached,
            "cache_write": _count(usage.get("cache_write_tokens", details.get("cache_write_tokens"))),
            "output": _count(usage.get("output_tokens")),
            "reasoning": _count(_object(usage.get("output_tokens_details")).get("reasoning_tokens")),
            "total_input": total,
        }

    def reply(self, provider: str) -> Reply:
        """The first rule that matches decides."""
        if self.failure:
            raise error(provider, self.failure)
        if self.incomplete is not None:
            reason = _object(self.incomplete.get("incomplete_details")).get("reason")
            raise error(provider, "incomplete", reason or "unknown")
        if self.malformed or len(self.completed) != 1:
            raise error(provider, "malformed")
        response = self.completed[0]
        if response.get("status") != "completed" or not response.get("id"):
            raise error(provider, "malformed")
        items = _objects(response.get("output")) or self.items
        calls = []
        for item in items:
            if item.get("type") == "function_call" and item.get("status") not in ("in_progress", "incomplete"):
                arguments = item.get("arguments")
                arguments = parse_object(arguments) if isinstance(arguments, str) else arguments
                if not item.get("call_id") or not item.get("name") or not isinstance(arguments, dict):
                    raise error(provider, "malformed")
                calls.append(Call(str(item["call_id"]), str(item["name"]), arguments))
        return Reply(text_in(items), calls, items)


def text_in(items: list[Json]) -> str:
    parts = (part for item in items if item.get("type") == "message" for part in _objects(item.get("content")))
    return "".join(str(part.get("text", "")) for part in parts if part.get("type") == "output_text")


def _failure_class(event: str) -> str:
    if any(word in event for word in LIMIT_WORDS):
        return "usage_limit"
    return "overload" if "overload" in event else "transport"


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []


def _count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None
