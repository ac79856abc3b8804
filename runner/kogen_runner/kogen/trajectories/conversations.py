"""A conversation's input only grows (§4.9.2)."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import orjson

from kogen_runner.checks.requests import describe
from kogen_runner.history.record import Record
from kogen_runner.kogen.trajectories.course import Course


def _mark(item: Any) -> str:
    """Short enough to show, and different for different items."""
    kind = item.get("role") or item.get("type") if isinstance(item, dict) else "item"
    return f"{kind} {hashlib.sha256(orjson.dumps(item, option=orjson.OPT_SORT_KEYS)).hexdigest()[:8]}"


async def channels(course: Course) -> dict[str, list[Record]]:
    """By `thread-id`. A fresh request (§4.8.2) starts a conversation even on a thread that had one."""
    conversations: dict[str, list[Record]] = defaultdict(list)
    names: dict[str, str] = {}
    for number, record in enumerate(course.requests, 1):
        thread, body = record["headers"].get("thread-id"), record["body"]
        if thread and isinstance(body, dict) and isinstance(items := body.get("input"), list):
            if record["fresh"] or thread not in names:
                names[thread] = f"the {record['role']} conversation that request {number} began"
            point = {"request": describe(record), "model": body.get("model"), "input": [_mark(i) for i in items]}
            conversations[names[thread]].append(point)
    return conversations


def input_only_grows(before: Sequence[Record], request: Record) -> str | None:
    if not before or before[-1]["model"] != request["model"]:  # A fallback model drops encrypted reasoning.
        return None
    for index, item in enumerate(before[-1]["input"]):
        if request["input"][index : index + 1] != [item]:
            return f"input[{index}] ({item}) as it was in the request before"
    return None
