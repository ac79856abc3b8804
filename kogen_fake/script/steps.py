"""The schema of a script step, and the checks that a schema cannot express."""

import base64
import re
from typing import Annotated, Any, Literal

import msgspec
import orjson
from msgspec import UNSET, Meta, UnsetType

from kogen_fake import limits, matchers
from kogen_fake.responses.request import field, listed
from kogen_fake.settings import Status
from kogen_fake.validation import InvalidInput, convert

OneOrMany = str | list[str]
Milliseconds = Annotated[float, Meta(ge=0, le=1e12)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Headers = dict[str, str | int | float]
Fault = Literal[
    "keepalive_event",
    "null_output",
    "error_event",
    "incomplete",
    "large_event",
    "arguments_without_deltas",
    "stall",
    "failed_left_open",
    "reset",
    "rate_limited",
    "overloaded",
]

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class _Strict(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    pass


class Expect(_Strict):
    """Conditions on a request, all of which must hold."""

    role: str | None = None
    model: str | None = None
    effort: str | None = None
    tools: list[str] | None = None
    callable_tools: list[str] | None = None
    turn: Annotated[int, Meta(ge=1, le=2**53)] | None = None
    fresh: bool | None = None
    last_item_type: str | None = None
    input_contains: OneOrMany | None = None
    input_not_contains: OneOrMany | None = None
    system_prompt_contains: OneOrMany | None = None
    instructions_contains: OneOrMany | None = None
    last_output_contains: OneOrMany | None = None
    last_user_contains: OneOrMany | None = None
    after: OneOrMany | None = None
    headers: dict[str, Any] | None = None
    body: dict[str, Any] | None = None


class Call(_Strict):
    """A function call, or with `input` a custom tool call."""

    name: str
    arguments: Any = UNSET
    input: str | None = None
    call_id: str | None = None
    namespace: str | None = None


class Reasoning(_Strict):
    """A reasoning item."""

    summary: OneOrMany = []
    encrypted_content: str | None = None


class HttpReply(_Strict):
    """A plain HTTP response in place of a stream."""

    status: Status = 500
    body: Any = ""
    headers: Headers = {}


class Reply(_Strict):
    """What a step answers with: output items, raw `sse` frames, or an `http` response."""

    reasoning: str | Reasoning | None = None
    text: str | None = None
    refusal: str | None = None
    calls: list[Call] = []
    items: list[Any] = []
    sse: Annotated[list[str | dict[str, Any]], Meta(max_length=limits.SSE_FRAMES)] | None = None
    http: HttpReply | None = None
    status: Status = 200
    headers: Headers = {}


class Fragments(_Strict):
    """Delivery in pieces of 1 to `max_bytes` bytes, the same for the same seed."""

    seed: Count = 0
    max_bytes: Annotated[int, Meta(ge=1, le=2**53)] = 16


class Step(_Strict):
    """One step of a script: the requests that it accepts, and how it answers them."""

    id: Annotated[str, Meta(max_length=limits.NAME_CHARS)] = ""
    repeat: Annotated[int, Meta(ge=-1, le=2**53)] | Literal["always"] = 1
    optional: bool = False
    expect: Expect = msgspec.field(default_factory=Expect)
    reply: Reply = msgspec.field(default_factory=Reply)

    usage: dict[str, Any] | UnsetType | None = UNSET
    pad_events: Annotated[int, Meta(ge=0, le=10_000)] = 0
    pad_bytes: Annotated[int, Meta(ge=0, le=256 * limits.MIB)] = 0
    completed_output: list[Any] | None = None
    omit_completed: bool = False
    delta_chars: Annotated[int, Meta(ge=1, le=2**53)] = 40
    line_ending: Literal["lf", "crlf", "cr"] = "lf"

    fault: Fault | None = None
    retry_after_s: Count = 1
    drop_after_events: Count | None = None
    drop_after_bytes: Count | None = None

    first_byte_ms: Milliseconds = 0
    chunk_gap_ms: Milliseconds = 0
    tail_ms: Milliseconds = 0
    split_at: Annotated[list[Count | Literal["utf8", "crlf"]], Meta(max_length=10_000)] = []
    fragments: Fragments | None = None
    split_gap_ms: Milliseconds = 1

    side_effect_sh: str | None = None
    side_effect_keepalive: bool = False


class UnnamedStep(Step):
    """A step whose id is its position, and so changes when it is appended to a script."""


def many(value: OneOrMany) -> list[str]:
    return [value] if isinstance(value, str) else value


def too_many_steps(place: str) -> InvalidInput:
    return InvalidInput(place, f"a script may have at most {limits.SCRIPT_STEPS} steps")


def parse_script(steps: list[Any], place: str = "script") -> list[Step]:
    """Validate plain JSON steps. Raises InvalidInput."""
    if not isinstance(steps, list):
        raise InvalidInput(place, "expected a list of steps")
    if len(steps) > limits.SCRIPT_STEPS:
        raise too_many_steps(place)
    return [_parse_step(data, f"{place}[{index}]", index + 1) for index, data in enumerate(steps)]


def _parse_step(data: Any, place: str, position: int) -> Step:
    try:
        orjson.dumps([[data]])  # with room for the event that will hold its items
    except orjson.JSONEncodeError as error:
        raise InvalidInput(place, f"not plain JSON of at most {limits.JSON_DEPTH} levels ({error})") from None
    repeat = data.get("repeat", 1) if isinstance(data, dict) else 1
    if repeat != "always" and (type(repeat) is not int or repeat == 0):
        raise InvalidInput(f"{place}.repeat", 'expected a whole number of 1 or more, or "always"')
    step = convert(data, Step, place)
    if step.expect.headers is not None:
        step.expect.headers = {name.lower(): value for name, value in step.expect.headers.items()}
        matchers.validate(step.expect.headers, f"{place}.expect.headers")
    if step.expect.body is not None:
        matchers.validate(step.expect.body, f"{place}.expect.body")
    _check_reply(step, f"{place}.reply")
    return step if step.id else UnnamedStep(**{**msgspec.structs.asdict(step), "id": f"s{position}"})


def _check_reply(step: Step, place: str) -> None:
    reply = step.reply
    has_items = reply.calls or reply.items or (reply.text, reply.refusal, reply.reasoning) != (None, None, None)
    if bool(has_items) + (reply.sse is not None) + (reply.http is not None) > 1:
        raise InvalidInput(
            place, '"sse" and "http" each stand alone: they cannot be combined with output or each other'
        )
    if step.fault not in (None, "stall", "reset") and (reply.sse is not None or reply.http is not None):
        raise InvalidInput(place, f'the fault "{step.fault}" cannot change an "sse" or "http" reply')
    _check_size(reply, place)
    for index, call in enumerate(reply.calls):
        if call.input is not None and call.arguments is not UNSET:
            raise InvalidInput(f"{place}.calls[{index}]", 'give "arguments" (a function) or "input" (a custom tool)')
    for index, frame in enumerate(reply.sse or ()):
        try:
            raw_frame(frame)
        except ValueError as error:
            raise InvalidInput(f"{place}.sse[{index}]", str(error)) from None
    _check_headers(reply.headers, f"{place}.headers")
    if reply.http is not None:
        _check_headers(reply.http.headers, f"{place}.http.headers")


def _check_size(reply: Reply, place: str) -> None:
    """Each item and part becomes several events, all of which repeat the item's id."""
    parts = len(reply.calls) + len(reply.items)
    if isinstance(reply.reasoning, Reasoning):
        parts += len(many(reply.reasoning.summary))
    for index, item in enumerate(reply.items):
        parts += len(listed(field(item, "content"))) + len(listed(field(item, "summary")))
        if len(str(field(item, "id"))) > limits.NAME_CHARS:
            raise InvalidInput(f"{place}.items[{index}].id", f"expected at most {limits.NAME_CHARS} characters")
    if parts > limits.REPLY_PARTS:
        raise InvalidInput(place, f"a reply may have at most {limits.REPLY_PARTS} items and parts")


def _check_headers(headers: Headers, place: str) -> None:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or _CONTROL_CHARACTER.search(str(value)):
            raise InvalidInput(place, f"{name!r}: {value!r} is not a valid HTTP header")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise InvalidInput(place, f'the fake sets {name} itself; use "drop_after_bytes" to cut a body short')


def raw_frame(frame: str | dict[str, Any]) -> bytes | None:
    """The bytes of an `sse` entry that is sent as it is, or None for an event object."""
    if isinstance(frame, str):
        return frame.encode()
    for key in ("raw", "raw_b64"):
        if key in frame:
            if not isinstance(frame[key], str):
                raise ValueError(f'"{key}" must be a string')
            text: str = frame[key]
            return text.encode() if key == "raw" else base64.b64decode(text, validate=True)
    return None
