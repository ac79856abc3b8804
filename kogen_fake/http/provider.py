"""The provider's routes: `/responses` and `/models`."""

from aiohttp import HttpVersion11, web

from kogen_fake import limits
from kogen_fake.http.delivery import OneWrite, deliver
from kogen_fake.http.messages import BadBody, error_response, json_response, read_body
from kogen_fake.journal.masking import Mask
from kogen_fake.monitor import Monitor
from kogen_fake.refusals import Refusal
from kogen_fake.responses.request import pack_headers
from kogen_fake.script.conditions import Miss
from kogen_fake.session import Session


async def responses(request: web.BaseRequest, session: Session, path: str, monitor: Monitor) -> web.StreamResponse:
    try:
        raw, refusal = await read_body(request, limits.BODY_BYTES), None
    except BadBody as bad:
        raw, refusal = bad.data, Refusal(bad.status, bad.code, Miss("body", bad.expected, bad.observed))
    if session.closed:  # while the body was on its way
        return error_response(404, "session_not_found")
    record, step = session.receive(path, pack_headers(request.raw_headers), raw, refusal)
    monitor.request(session, record)
    if step is None or (reply := record.reply) is None:
        error = Mask(session.grants, record.packed_headers).value(record.error)
        return json_response({"error": error}, record.status)
    if reply.whole and request.keep_alive and request.version == HttpVersion11:
        return OneWrite(reply.whole % record.blanks(), streamed=reply.streamed)
    return await deliver(request, session, step, record, reply)


def models(session: Session) -> web.Response:
    listed = [
        {"id": name, "object": "model", "created": 0, "owned_by": "kogen-fake"} for name in session.settings.models
    ]
    return json_response({"object": "list", "data": listed, "models": []})  # the Codex CLI reads `models`
