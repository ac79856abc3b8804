"""The OAuth routes: parameters in, an Issuer's answer out, and a record of both."""

import asyncio
import time
from importlib import import_module
from typing import Any
from urllib.parse import parse_qsl

import orjson
from aiohttp import web

from kogen_fake import limits
from kogen_fake.http.messages import json_response, read_body
from kogen_fake.journal.record import RECORD_OVERHEAD, OAuthRecord
from kogen_fake.monitor import Monitor
from kogen_fake.oauth.realms import CHATGPT, GROK, Realm
from kogen_fake.responses.request import pack_headers, unpack_headers
from kogen_fake.session import Session

_loaded = False


async def answer(
    request: web.BaseRequest, session: Session, base_url: str, realm: Realm, action: str, monitor: Monitor
) -> web.Response:
    if realm is CHATGPT and action == "discovery" and _asks_for_grok(request, session):
        realm = GROK
    body = await read_body(request, limits.FORM_BYTES)
    params = dict(parse_qsl(request.rel_url.raw_query_string, keep_blank_values=True)) | _parameters(body)
    await _prepare(session.settings.key_generation if realm is not GROK and action in ("token", "jwks") else None)
    from kogen_fake.oauth.issuer import Issuer

    packed = pack_headers(request.raw_headers)
    issuer = Issuer(realm, base_url, session.settings, session.grants, params, unpack_headers(packed))
    document, status = issuer.answer(action)
    size = 2 * (RECORD_OVERHEAD + len(packed) + len(body) + len(request.raw_path) + len(str(document)))
    journal = session.oauth_journal
    now = time.time_ns() // 1_000_000
    record = OAuthRecord(journal.total, now, issuer.kind(action), params, packed, status, document, size)
    journal.add(record)
    session.notify()
    monitor.oauth_request(session, record)
    headers = {"Cache-Control": "no-store"}
    if status == 302 and "location" in document:
        return web.Response(status=302, headers={**headers, "Location": document["location"]})
    if status == 401 and action == "userinfo":
        headers["WWW-Authenticate"] = 'Bearer error="invalid_token"'
    return json_response(document, status, headers)


def _asks_for_grok(request: web.BaseRequest, session: Session) -> bool:
    host = request.headers.get("Host", "").removesuffix(":443")
    return host == "auth.x.ai" or (session.settings.provider == "grok" and host != "auth.openai.com")


def _parameters(body: bytes) -> dict[str, Any]:
    """From a JSON object or a form, whatever the content type says."""
    try:
        value = orjson.loads(body)
        orjson.dumps([[value]])  # refuses what is too deep to be shown again
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        value = None
    return value if isinstance(value, dict) else dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


async def _prepare(key_generation: int | None) -> None:
    """Load the cryptography and make the keys, off the event loop."""
    global _loaded
    if not _loaded:
        await asyncio.to_thread(import_module, "kogen_fake.oauth.issuer")
        _loaded = True
    from kogen_fake.oauth import keys

    if key_generation is not None and not keys.is_prepared(key_generation):
        await asyncio.to_thread(keys.jwks, key_generation)
