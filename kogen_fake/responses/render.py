"""A step's reply as bytes: a status, headers, frames with blanks, and how the connection ends."""

from contextlib import suppress
from typing import Any, Literal

import msgspec
import orjson

from kogen_fake.responses.events import Event, step_events
from kogen_fake.responses.faults import ENDINGS, STREAM_FAULTS, Ending, http_fault
from kogen_fake.responses.request import field
from kogen_fake.responses.template import Blanks, template
from kogen_fake.script.steps import Headers, HttpReply, Step, raw_frame

Form = Literal["minimal", "full", "json"]
_NEWLINES = {"lf": b"\n", "crlf": b"\r\n", "cr": b"\r"}
_PAD_FRAME_BYTES = 64 * 1024
_Frames = list[tuple[bytes, bool]]  # each with whether `drop_after_events` counts it


class Rendered(msgspec.Struct, kw_only=True):
    status: int
    headers: dict[str, str]
    frames: list[bytes]
    streamed: bool
    numbered: bool = True  # takes a `resp_<n>`
    ending: Ending = "complete"
    cut_at: int | None = None  # bytes of the body
    usage: Any = None
    output: bytes = b"[]"  # the items, as a template, for `previous_response_id`
    whole: bytes | None = None  # all frames as one template, for a plain 200 that nothing delays or splits
    size: int = 0

    def filled(self, blanks: Blanks) -> list[bytes]:
        """The frames to send for one request."""
        frames = [frame % blanks if b"%" in frame else frame for frame in self.frames]
        return frames if self.cut_at is None else first_bytes(frames, self.cut_at)


def first_bytes(frames: list[bytes], count: int) -> list[bytes]:
    kept = []
    for frame in frames:
        if count > 0:
            kept.append(frame[:count])
        count -= len(frame)
    return kept


class Replies(dict[Form, Rendered]):
    """A step's reply in each form, rendered on first use."""

    __slots__ = ("_step",)

    def __init__(self, step: Step) -> None:
        self._step = step

    def __missing__(self, form: Form) -> Rendered:
        rendered = self[form] = render(self._step, form)
        return rendered


def render(step: Step, form: Form) -> Rendered:
    http = step.reply.http or http_fault(step)
    if http is not None:
        rendered = _http(step, http)
    elif step.reply.sse is not None:
        rendered = _raw_stream(step, step.reply.sse)
    else:
        rendered = _events(step, form)
    if step.drop_after_bytes is not None:
        rendered.cut_at = step.drop_after_bytes
    if step.fault in ENDINGS or step.drop_after_bytes is not None or step.drop_after_events is not None:
        rendered.ending = ENDINGS.get(step.fault, "close")
        rendered.usage = None
    delayed = step.first_byte_ms or step.chunk_gap_ms or step.tail_ms or step.side_effect_sh is not None
    in_pieces = step.split_at or step.fragments or step.pad_bytes or (form == "minimal" and rendered.streamed)
    plain = http is None and rendered.status == 200 and not step.reply.headers and rendered.ending == "complete"
    if plain and not (delayed or in_pieces):
        rendered.whole = b"".join(rendered.frames)
    rendered.size = 3 * sum(map(len, set(rendered.frames)))
    return rendered


def _headers(content_type: str, given: Headers) -> dict[str, str]:
    headers = {name: str(value) for name, value in given.items()}
    return headers if "content-type" in map(str.lower, headers) else {"Content-Type": content_type, **headers}


def _stops_early(step: Step) -> bool:
    """A stall or reset that names no place happens just before the end."""
    return step.fault in ("stall", "reset") and step.drop_after_events is None and step.drop_after_bytes is None


def _document(step: Step, status: int, headers: Headers, body: bytes) -> Rendered:
    """A body that has no events to count is cut in the middle."""
    rendered = Rendered(status=status, headers=_headers("application/json", headers), frames=[], streamed=False)
    rendered.frames = [template(body)]
    if step.drop_after_events is not None or _stops_early(step):
        rendered.cut_at = len(body) // 2 if step.drop_after_events != 0 else 0
    return rendered


def _http(step: Step, http: HttpReply) -> Rendered:
    body = http.body.encode() if isinstance(http.body, str) else orjson.dumps(http.body)
    return msgspec.structs.replace(_document(step, http.status, http.headers, body), numbered=False)


def _events(step: Step, form: Form) -> Rendered:
    events = step_events(step, full=form != "minimal")
    items = [event.data["item"] for event in events if event.data["type"] == "response.output_item.done"]
    if step.fault in STREAM_FAULTS:
        events = STREAM_FAULTS[step.fault](events)
    last = events[-1].data
    if form == "json":
        rendered = _json(step, last)
    else:
        sent = events[:-1] if step.omit_completed else events
        if form == "full":
            sent = [Event({**data, "sequence_number": number}, counted) for number, (data, counted) in enumerate(sent)]
        rendered = _stream(step, [(_frame(step, data), counted) for data, counted in sent])
    rendered.usage = None if step.omit_completed else field(last.get("response"), "usage")
    rendered.output = template(orjson.dumps(items))
    return rendered


def _json(step: Step, last: dict[str, Any]) -> Rendered:
    if "response" not in last:
        return _document(step, 500, step.reply.headers, orjson.dumps({"error": last["error"]}))
    response = {**last["response"], "status": "in_progress", "usage": None} if step.omit_completed else last["response"]
    rendered = _document(step, step.reply.status, step.reply.headers, orjson.dumps(response))
    rendered.frames += _padding(step.pad_bytes, b"", b" ", b"")
    return rendered


def _frame(step: Step, data: dict[str, Any]) -> bytes:
    newline = _NEWLINES[step.line_ending]
    return newline.join([f"event: {data.get('type', 'message')}".encode(), b"data: " + orjson.dumps(data), b"", b""])


def _raw_stream(step: Step, entries: list[Any]) -> Rendered:
    frames = [_frame(step, entry) if (raw := raw_frame(entry)) is None else raw for entry in entries]
    rendered = _stream(step, [(frame, True) for frame in frames])
    for line in b"".join(frames).splitlines():
        if line.startswith(b"data:") and b'"usage"' in line:
            with suppress(orjson.JSONDecodeError):
                rendered.usage = field(field(orjson.loads(line[5:]), "response"), "usage") or rendered.usage
    return rendered


def _stream(step: Step, frames: _Frames) -> Rendered:
    if step.drop_after_events is not None:
        ends = [0, *(number for number, (_, counted) in enumerate(frames, 1) if counted)]
        frames = frames[: ends[step.drop_after_events]] if step.drop_after_events < len(ends) else frames
    elif _stops_early(step):
        frames = frames[:-1]
    templates = [template(frame) for frame, _ in frames]
    templates[-1:-1] = _padding(step.pad_bytes, b":", b".", _NEWLINES[step.line_ending] * 2)
    headers = _headers("text/event-stream", step.reply.headers)
    return Rendered(status=step.reply.status, headers=headers, frames=templates, streamed=True)


def _padding(size: int, start: bytes, filler: bytes, end: bytes) -> list[bytes]:
    """Frames of `size` bytes in all, or up to four more. The full ones are one object, so they cost no memory."""
    count, rest = divmod(size, _PAD_FRAME_BYTES)
    frames = [start.ljust(_PAD_FRAME_BYTES - len(end), filler) + end] * count if count else []
    return [*frames, start.ljust(rest - len(end), filler) + end] if rest else frames
