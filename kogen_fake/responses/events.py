"""The events of a successful reply, in the minimal stream and in the full one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from msgspec import UNSET

from kogen_fake import limits
from kogen_fake.responses.items import Item, output_items
from kogen_fake.responses.request import field, listed
from kogen_fake.responses.template import MODEL, NUMBER, TIME
from kogen_fake.script.steps import Step

_CALL_TEXT = {
    "function_call": ("response.function_call_arguments", "arguments"),
    "custom_tool_call": ("response.custom_tool_call_input", "input"),
}
_PART_TEXT = {
    "output_text": ("response.output_text", "text"),
    "refusal": ("response.refusal", "refusal"),
    "summary_text": ("response.reasoning_summary_text", "text"),
}
_PARTS = {
    "message": ("content", "response.content_part"),
    "reasoning": ("summary", "response.reasoning_summary_part"),
}


class Event(NamedTuple):
    data: Item
    counted: bool = False  # the minimal stream has it too, so `drop_after_events` counts it


def step_events(step: Step, *, full: bool) -> list[Event]:
    """Ends with `response.completed`."""
    items = output_items(step, full=full)
    opening = _response("in_progress", [], full=full)
    events = [Event({"type": f"response.{name}", "response": opening}) for name in ("created", "in_progress") if full]
    events += [Event({"type": "response.in_progress", "response": opening}, counted=True)] * step.pad_events
    delta_chars = max(step.delta_chars, len(orjson.dumps(items)) // limits.REPLY_DELTAS)
    for index, item in enumerate(items):
        if full:
            events += map(Event, _item_events(item, index, delta_chars))
        events.append(Event({"type": "response.output_item.done", "output_index": index, "item": item}, counted=True))
    output = step.completed_output if step.completed_output is not None else items if full else []
    response = _response("completed", output, full=full)
    if step.usage is not None:
        response["usage"] = _default_usage(full=full) if step.usage is UNSET else step.usage
    return [*events, Event({"type": "response.completed", "response": response}, counted=True)]


def _response(status: str, output: list[Any], *, full: bool) -> Item:
    response = {"id": f"resp_{NUMBER}", "object": "response", "status": status, "model": None, "output": output}
    if not full:
        return response
    required = {"created_at": TIME, "model": MODEL, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {**response, **required, "error": None, "incomplete_details": None}


def _default_usage(*, full: bool) -> Item:
    return {
        "input_tokens": 120,
        "input_tokens_details": {"cached_tokens": 20, **({"cache_write_tokens": 0} if full else {})},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 10},
        "total_tokens": 150,
    }


def _item_events(item: Any, index: int, delta_chars: int) -> Iterator[Item]:
    """What comes before an item's `done`."""
    kind = str(field(item, "type"))
    position = {"item_id": field(item, "id"), "output_index": index}
    added = {"type": "response.output_item.added", "output_index": index}
    started = {**item, "status": "in_progress"} if field(item, "status") else item
    if kind in _CALL_TEXT and isinstance(item.get(_CALL_TEXT[kind][1]), str):
        prefix, key = _CALL_TEXT[kind]
        yield {**added, "item": {**started, key: ""}}
        yield from _deltas(prefix, position, item[key], delta_chars)
        yield {"type": f"{prefix}.done", **position, "name": item.get("name"), key: item[key]}
    elif kind in _PARTS:
        key, prefix = _PARTS[kind]
        yield {**added, "item": {**started, key: []}}
        for number, part in enumerate(listed(item.get(key))):
            yield from _part_events(prefix, {**position, f"{key}_index": number}, part, delta_chars)
    else:
        yield {**added, "item": started}


def _part_events(prefix: str, position: Item, part: Any, delta_chars: int) -> Iterator[Item]:
    text_prefix, key = _PART_TEXT.get(str(field(part, "type")), ("", ""))
    has_text = key and isinstance(part.get(key), str)
    yield {"type": f"{prefix}.added", **position, "part": {**part, key: ""} if has_text else part}
    if has_text:
        fields = {**position, "logprobs": []} if part["type"] == "output_text" else position
        yield from _deltas(text_prefix, fields, part[key], delta_chars)
        yield {"type": f"{text_prefix}.done", **fields, key: part[key]}
    yield {"type": f"{prefix}.done", **position, "part": part}


def _deltas(prefix: str, fields: Item, text: str, size: int) -> Iterator[Item]:
    for start in range(0, len(text), size):
        yield {"type": f"{prefix}.delta", **fields, "delta": text[start : start + size]}
