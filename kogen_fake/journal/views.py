"""Records as people are shown them: masked, and with what helps to debug a client."""

import re
from typing import Any

import msgspec
import orjson

from kogen_fake.journal.masking import Mask, without_provider_keys
from kogen_fake.journal.record import OAuthRecord, Record
from kogen_fake.responses.render import first_bytes
from kogen_fake.responses.request import UNKNOWN_ROLE, ModelRequest, Roles, field, item_type
from kogen_fake.session import Session

_SHOWN_REPLY_BYTES = 1 << 20
_QUOTED_CHARS = 60


def _masked(session: Session, record: Record) -> tuple[Record, Mask]:
    mask = Mask(session.grants, record.packed_headers)
    raw, parsed = mask.body(record.raw), record.parsed
    if parsed and raw != record.raw:
        try:
            orjson.loads(raw)
        except orjson.JSONDecodeError:  # a secret that spanned JSON's own punctuation
            parsed = False
    return msgspec.structs.replace(record, raw=raw, parsed=parsed, mismatch=mask.value(record.mismatch)), mask


def summary(session: Session, record: Record) -> dict[str, Any]:
    """What a list needs, without reading the body."""
    view = {**record.summary(), "bytes": len(record.raw), "prefix_intact": record.prefix_intact}
    view["path"] = without_provider_keys(record.path)
    if record.mismatch is not None:
        view["mismatch"] = Mask(session.grants, record.packed_headers).value(record.mismatch)
    return view


def request(session: Session, record: Record) -> dict[str, Any]:
    masked, mask = _masked(session, record)
    view = {**masked.published(), "headers": mask.headers, "path": mask.text(record.path)}
    body = view["body"]
    cache = session.cache_diagnosis(record, lambda each: body if each is record else _masked(session, each)[0].body())
    return {**view, "cache": cache}


def status(session: Session) -> dict[str, Any]:
    """`requests` and `unmatched` count dropped records too, so they fall only when the journal is cleared."""
    return {
        "requests": session.journal.total,
        "unmatched": session.unmatched,
        "dropped": session.journal.dropped,
        "oauth_requests": session.oauth_journal.total,
        "oauth_dropped": session.oauth_journal.dropped,
        "journal_bytes": session.journal.bytes,
        "clears": session.epoch,
        "steps": len(session.script.entries),
    }


def detail(session: Session, record: Record) -> dict[str, Any]:
    view = request(session, record)
    view["response"] = _response(session, record)
    if record.error is not None and record.error["message"] == "scripted_mismatch":
        view["suggested_step"] = _suggested_step(record, ModelRequest(view["body"], b"", Roles({})))
    return view


def oauth(session: Session, record: OAuthRecord) -> dict[str, Any]:
    mask = Mask(session.grants, record.packed_headers, record.params)
    return {**mask.value(record.published()), "headers": mask.headers, "params": mask.params}


def _response(session: Session, record: Record) -> dict[str, Any]:
    if record.reply is None:
        error = Mask(session.grants, record.packed_headers).value(record.error)
        return {"outcome": "complete", "frames": [msgspec.json.encode({"error": error}).decode()], "bytes_not_shown": 0}
    frames = record.reply.filled(record.blanks())
    sent = sum(map(len, frames)) if record.sent_bytes is None else record.sent_bytes
    shown = min(sent, _SHOWN_REPLY_BYTES)
    return {
        "outcome": record.outcome,
        "frames": [frame.decode(errors="replace") for frame in first_bytes(frames, shown)],
        "bytes_not_shown": sent - shown,
    }


def _suggested_step(record: Record, seen: ModelRequest) -> dict[str, Any]:
    """A step that accepts this request, and few others."""
    model = field(seen.body, "model")
    ends_with_user = bool(seen.items) and item_type(seen.items[-1]) == "message"
    text = (seen.last_user if ends_with_user else seen.last_output) or ""
    quote = re.split(r"\n|.{0,3}\*{3}", text.strip()[:_QUOTED_CHARS], maxsplit=1)[0].rstrip("*")  # nothing masked
    expect = {
        "role": None if record.role == UNKNOWN_ROLE else record.role,
        "turn": record.turn,
        "model": model if isinstance(model, str) and "***" not in model else None,
        "last_user_contains" if ends_with_user else "last_output_contains": quote,
    }
    return {"expect": {name: value for name, value in expect.items() if value}, "reply": {"text": "Your reply here."}}


def explain_unmatched(session: Session) -> list[str]:
    """Why each request that matched nothing did not, in lines for a terminal."""
    texts = [_explain(summary(session, record)) for record in session.journal.since() if record.mismatch is not None]
    lost = session.unmatched - len(texts)
    return [f"{lost} unmatched request(s) were dropped from the full journal", *texts] if lost else texts


def _explain(record: dict[str, Any]) -> str:
    nearest = record["mismatch"]["nearest"]
    head = f"request {record['index']} ({record['role']}, turn {record['turn']}) matched no script step"
    lines = [head if nearest is None else f"{head}. Nearest: {nearest!r}"]
    for miss in record["mismatch"]["conditions"]:
        lines.append(f"  {repr(miss['condition'])[1:-1]}  expected {miss['expected']!r}  saw {miss['observed']!r}")
    return "\n".join(lines)
