"""A session is the unit of state: one script, its journal and its OAuth state.

Matching a step, using it up and journalling the request are one synchronous act, so concurrent requests never
share a step.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import orjson

from kogen_fake import limits
from kogen_fake.journal.cache import diagnose
from kogen_fake.journal.conversations import Conversations
from kogen_fake.journal.record import RECORD_OVERHEAD, OAuthRecord, Record
from kogen_fake.journal.store import Journal
from kogen_fake.oauth.grants import Grants
from kogen_fake.refusals import TOO_DEEP, Refusal, Unparsed, parse_body
from kogen_fake.responses.render import Form
from kogen_fake.responses.request import (
    KOGEN_ROLE_MARKERS,
    UNKNOWN_ROLE,
    ModelRequest,
    Roles,
    input_items,
    unpack_headers,
)
from kogen_fake.script.conditions import Miss
from kogen_fake.script.progress import Script, mismatch
from kogen_fake.script.steps import Step
from kogen_fake.settings import Settings, StreamStyle
from kogen_fake.side_effects import Executor, SideEffects
from kogen_fake.validation import InvalidInput


class Session:
    def __init__(
        self,
        *,
        time_scale: float = 1.0,
        stream: StreamStyle = "full",
        role_markers: Mapping[str, str] | None = None,
        side_effects: Executor | None = None,
        on_change: Callable[[], None] | None = None,
        journal_bytes: int = limits.JOURNAL_BYTES,
    ) -> None:
        self.id = ""  # a named session's; the default one has none
        self.closed = False
        self.open_replies = 0
        self.time_scale = time_scale
        self.settings = Settings(stream=stream)
        self.role_markers = KOGEN_ROLE_MARKERS if role_markers is None else role_markers
        self.script = Script(self.role_markers)
        self.side_effects = SideEffects(side_effects)
        self.grants = Grants()
        self.journal: Journal[Record] = Journal(journal_bytes, self._forget)
        self.oauth_journal: Journal[OAuthRecord] = Journal(journal_bytes // 4)
        self.unmatched = 0  # counts dropped records too
        self.epoch = 0  # how often the journal was cleared: indexes start again each time
        self.watchers: list[Callable[[], None]] = [on_change] if on_change else []
        self._roles = Roles(self.role_markers)
        self._conversations = Conversations()
        self._published: dict[int, dict[str, Any]] = {}
        self._responses = 0

    def load(self, steps: Iterable[Step], *, open_ended: bool = False) -> None:
        """Replace the script. Raises InvalidInput, and then keeps the old one.

        With `open_ended`, `after` may name a step that will be appended later.
        """
        script = Script(self.role_markers)
        script.extend(self._runnable(steps), open_ended=open_ended)
        self.script = script
        self.notify()

    def append(self, steps: Iterable[Step], *, open_ended: bool = False) -> None:
        self.script.extend(self._runnable(steps), open_ended=open_ended)
        self.notify()

    def _runnable(self, steps: Iterable[Step]) -> Iterable[Step]:
        for step in steps:
            if step.side_effect_sh is not None and self.side_effects.executor is None:
                raise InvalidInput(f'step "{step.id}": side_effect_sh', "this session runs no side effects")
            yield step

    def configure(self, changes: Mapping[str, Any]) -> None:
        self.settings = self.settings.merged(changes)

    def clear_journal(self) -> None:
        self.journal.clear()
        self.oauth_journal.clear()
        self.unmatched = 0
        self.epoch += 1
        self.notify()

    def reset(self) -> None:
        """Clear the script, the records and the response counter. Settings and issued tokens stay."""
        self.load([])
        self._responses = 0
        self.clear_journal()

    def close(self) -> None:
        self.closed = True
        self.side_effects.cancel()
        self.reset()

    def notify(self) -> None:
        for watcher in self.watchers:
            watcher()

    def remaining(self) -> list[str]:
        return self.script.remaining()

    def requests(self) -> list[dict[str, Any]]:
        """The request records, unmasked. They are shared between calls: do not change them."""
        for record in self.journal.since(self.journal.dropped + len(self._published)):
            self._published[record.index] = {**record.published(), "cache": self.cache_diagnosis(record)}
        return list(self._published.values())

    def oauth_requests(self) -> list[dict[str, Any]]:
        return [record.published() for record in self.oauth_journal.since()]

    def side_effect_log(self) -> list[dict[str, Any]]:
        return [dict(entry) for entry in self.side_effects.log]

    @property
    def dropped(self) -> int:
        return self.journal.dropped + self.oauth_journal.dropped

    def cache_diagnosis(self, record: Record, body: Callable[[Record], Any] = Record.body) -> dict[str, Any] | None:
        """None for the first request of a conversation."""
        if record.previous is None:
            return None
        if (previous := self.journal.get(record.previous)) is None:
            return {"previous": record.previous, "previous_dropped": True}
        return {"previous": record.previous, **diagnose(body(previous), body(record), chained=record.chained)}

    def receive(
        self, path: str, packed_headers: bytes, raw: bytes, refusal: Refusal | None = None
    ) -> tuple[Record, Step | None]:
        """Journal a provider request, and use up the step that answers it, if one does."""
        index = self.journal.total
        size = RECORD_OVERHEAD + len(raw) + len(packed_headers) + len(path)
        record = Record(index, time.time_ns() // 1_000_000, path, packed_headers, raw, True, UNKNOWN_ROLE, size)
        record.conversation = index
        try:
            body = parse_body(raw)
        except Unparsed as unparsed:
            body, record.parsed, refusal = None, False, refusal or unparsed.refusal
        request = ModelRequest(body, packed_headers, self._roles)
        refusal = self._place(request, record, refusal)
        step = None
        if refusal is not None:
            self._turn_away(record, refusal.status, refusal.code, mismatch(None, [refusal.miss]))
        elif self.settings.require_token and not self.grants.admits(unpack_headers(packed_headers)):
            record.status = 401
            record.error = {"message": "The bearer token is not a live one that this fake issued."}
            record.error |= {"type": "invalid_request_error", "code": "invalid_api_key", "param": None}
        else:
            step = self._answer(request, record)
        self.journal.add(record)
        self.notify()
        return record, step

    def _place(self, request: ModelRequest, record: Record, refusal: Refusal | None) -> Refusal | None:
        parent = None
        try:
            if type(request.body) is not dict:
                orjson.dumps([request.body])
                return refusal
            if (response_id := request.body.get("previous_response_id")) and self.settings.stream == "full":
                if (parent := self._conversations.response(response_id)) is None:
                    miss = Miss("previous_response_id", "a stored response of this session", str(response_id))
                    refusal = refusal or Refusal(400, "previous_response_not_found", miss)
                else:
                    request.earlier = partial(self._history, parent)
                    request.role = parent.role if request.role == UNKNOWN_ROLE else request.role
            self._conversations.place(request, record, parent)
        except (orjson.JSONEncodeError, RecursionError):
            record.parsed = False
            return TOO_DEEP
        record.role = request.role
        return refusal

    def _answer(self, request: ModelRequest, record: Record) -> Step | None:
        entry = self.script.take(request)
        if isinstance(entry, dict):
            self._turn_away(record, 400, "scripted_mismatch", entry)
            return None
        body = request.body if type(request.body) is dict else {}
        form: Form = self.settings.stream
        if form == "full" and body.get("stream") is not True:
            form = "json"
        first_rendering = form not in entry.replies
        record.reply = reply = entry.replies[form]
        if entry.uses == entry.limit:
            entry.replies.clear()  # from now on only records hold it, and the journal bounds those
        record.step, record.status, record.use = entry.step.id, reply.status, entry.uses
        model = body.get("model")
        if type(model) is not str or len(model) > limits.NAME_CHARS:
            model = "fake-model"
        record.model = b"%s" % memoryview(orjson.dumps(model))  # a copy, without orjson's spare room
        record.size += len(record.model) + (reply.size if first_rendering else 0)
        if reply.numbered:
            record.number = self._responses = self._responses + 1
            if form != "minimal" and body.get("store") is not False:
                self._conversations.remember_response(record)
        return entry.step

    def _turn_away(self, record: Record, status: int, message: str, why: dict[str, Any]) -> None:
        record.status, record.mismatch, record.error = status, why, {"message": message, **why}
        record.size += 3 * len(str(why))
        self.unmatched += 1

    def _history(self, last: Record) -> list[Any]:
        """The items that a `previous_response_id` stands for, as far back as the journal goes."""
        turns = []
        record: Record | None = last
        while record is not None and record.reply is not None:
            turns.append(input_items(record.body()) + orjson.loads(record.reply.output % record.blanks()))
            record = self.journal.get(record.previous) if record.chained else None
        return [item for items in reversed(turns) for item in items]

    def _forget(self, record: Record) -> None:
        self._conversations.forget(record)
        self._published.pop(record.index, None)
