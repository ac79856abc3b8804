"""Faults by name. Each is a stream, a status or an ending that has broken a real client."""

from collections.abc import Callable
from typing import Any, Literal

from kogen_fake.responses.events import Event
from kogen_fake.script.steps import HttpReply, Step

Ending = Literal["complete", "close", "reset", "stall"]
_SERVER_ERROR = "The server had an error while processing the request."
_LARGE_EVENT_BYTES = 128 * 1024


def _ending_with(events: list[Event], kind: str, **changes: Any) -> list[Event]:
    response = {**events[-1].data["response"], **changes}
    return [*events[:-1], Event({"type": kind, "response": response}, counted=True)]


def _keepalive_event(events: list[Event]) -> list[Event]:
    return [*events[:-1], Event({"type": "keepalive"}), events[-1]]


def _error_event(events: list[Event]) -> list[Event]:
    opening = [event for event in events if event.data["type"] in ("response.created", "response.in_progress")]
    error = {"type": "server_error", "code": None, "message": _SERVER_ERROR, "param": None}
    return [*opening, Event({"type": "error", "error": error}, counted=True)]


def _arguments_without_deltas(events: list[Event]) -> list[Event]:
    deltas = ("response.function_call_arguments.delta", "response.custom_tool_call_input.delta")
    return [event for event in events if event.data["type"] not in deltas]


# Each takes the events of a successful reply.
STREAM_FAULTS: dict[str | None, Callable[[list[Event]], list[Event]]] = {
    "keepalive_event": _keepalive_event,
    "null_output": lambda events: _ending_with(events, "response.completed", output=None),
    "error_event": _error_event,
    "incomplete": lambda events: _ending_with(
        events, "response.incomplete", status="incomplete", incomplete_details={"reason": "max_output_tokens"}
    ),
    "large_event": lambda events: _ending_with(events, "response.completed", instructions="x" * _LARGE_EVENT_BYTES),
    "arguments_without_deltas": _arguments_without_deltas,
    "failed_left_open": lambda events: _ending_with(
        events, "response.failed", status="failed", usage=None, error={"code": "server_error", "message": _SERVER_ERROR}
    ),
}
ENDINGS: dict[str | None, Ending] = {"stall": "stall", "reset": "reset", "failed_left_open": "stall"}
_HTTP_FAULTS: dict[str | None, tuple[int, str, str, str]] = {
    "rate_limited": (429, "rate_limit_error", "rate_limit_exceeded", "Rate limit reached for requests."),
    "overloaded": (503, "server_error", "server_is_overloaded", "The server is overloaded."),
}


def http_fault(step: Step) -> HttpReply | None:
    if step.fault not in _HTTP_FAULTS:
        return None
    status, kind, code, message = _HTTP_FAULTS[step.fault]
    return HttpReply(
        status=status,
        body={"error": {"message": message, "type": kind, "code": code, "param": None}},
        headers={"Retry-After": step.retry_after_s, **step.reply.headers},
    )
