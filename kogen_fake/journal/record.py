"""What is kept of a request: its bytes and a few facts. The published record is derived when someone asks."""

import base64
from typing import Any

import msgspec
import orjson

from kogen_fake.responses.render import Rendered
from kogen_fake.responses.request import tool_names, unpack_headers
from kogen_fake.responses.template import Blanks, blanks

RECORD_OVERHEAD = 1200  # bytes of Python objects and index entries


class Record(msgspec.Struct, gc=False):
    index: int
    time_ms: int
    path: str
    packed_headers: bytes
    raw: bytes
    parsed: bool
    role: str
    size: int

    turn: int | None = None
    fresh: bool = False
    conversation: int = 0  # the index of its first request
    previous: int | None = None  # the index of the request before it in that conversation
    chained: bool = False  # by `previous_response_id`
    prefix_intact: bool = True
    fields_hash: int = 0
    items_hash: int = 0
    item_count: int = 0
    keys: tuple[int, ...] = ()  # under which Conversations finds it

    step: str | None = None
    mismatch: dict[str, Any] | None = None
    status: int = 0
    error: dict[str, Any] | None = None  # what a request that no step answered was told
    reply: Rendered | None = None
    number: int = 0
    use: int = 0
    model: bytes = b""  # as JSON
    sent_bytes: int | None = None  # of a reply that is still open or was abandoned
    outcome: str = "complete"

    def body(self) -> Any:
        return orjson.loads(self.raw) if self.parsed else {"_unparseable": self.raw.decode(errors="replace")}

    def blanks(self) -> Blanks:
        return blanks(self.number, self.use, self.model, self.time_ms // 1000)

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "index": self.index,
            "step": self.step,
            "role": self.role,
            "turn": self.turn,
            "fresh": self.fresh,
            "time_ms": self.time_ms,
            "path": self.path,
            "status": self.status,
            "conversation": self.conversation,
        }
        if self.mismatch is not None:
            summary["mismatch"] = self.mismatch
        return summary

    def published(self) -> dict[str, Any]:
        body = self.body()
        record = {
            **self.summary(),
            "headers": unpack_headers(self.packed_headers),
            "body": body,
            "body_raw_b64": base64.b64encode(self.raw).decode(),
            "tools": tool_names(body),
        }
        if self.reply is not None:
            record["fixture_usage"] = self.reply.usage
        return record


class OAuthRecord(msgspec.Struct, gc=False):
    index: int
    time_ms: int
    kind: str
    params: dict[str, Any]
    packed_headers: bytes
    status: int
    response: dict[str, Any]
    size: int

    def published(self) -> dict[str, Any]:
        return {
            "index": self.index,
            "kind": self.kind,
            "params": self.params,
            "headers": unpack_headers(self.packed_headers),
            "time_ms": self.time_ms,
            "status": self.status,
            "response": self.response,
        }
