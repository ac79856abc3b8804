"""The web application: every route behind one check of the caller, but health and the fake's sessions."""

import asyncio
import base64
import contextlib
import functools
import re
import time
from typing import Any

import msgspec
import structlog
from aiohttp import web

from kogen_fake.validation import InvalidInput
from kogen_runner.service import api, openapi, pages
from kogen_runner.service.call import Call, Refused, Route
from kogen_runner.service.database import Unreachable
from kogen_runner.service.metrics import Metrics
from kogen_runner.service.runs import Runs
from kogen_runner.service.sessions import Sessions
from kogen_runner.service.tokens import Holder, Tokens

_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store"}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="kogen-conformance: any user name, and a token as the password"'}
_log = structlog.get_logger()


def _error(status: int, message: str) -> web.Response:
    body = msgspec.json.encode({"error": {"message": message.encode(errors="replace").decode()}})
    return web.json_response(body=body, status=status, headers=_CHALLENGE if status == 401 else None)


class Service:
    def __init__(self, runs: Runs, tokens: Tokens, upload_bytes: int, public_url: str | None) -> None:
        self._runs, self._tokens, self._upload_bytes, self._public_url = runs, tokens, upload_bytes, public_url
        self.sessions = Sessions(public_url)
        self._metrics = Metrics(runs.database, self.sessions)
        self._described = [*api.ROUTES, self.sessions.route, self._metrics.route]

    def application(self) -> web.Application:
        app = web.Application()
        app.router.add_get("/health", self._health)
        app.router.add_route("*", "/s/{session}{rest:(/.*)?}", self._session)
        for route in (*self._described, *pages.ROUTES, Route("GET", "/api/openapi.json", self._openapi, dict)):
            app.router.add_route(route.method, route.path, functools.partial(self._logged, route))
        return app

    async def _openapi(self, call: Call) -> dict[str, Any]:
        return openapi.describe(self._described)

    async def _health(self, request: web.Request) -> web.Response:
        try:
            await asyncio.to_thread(self._runs.database, "SELECT 1")
        except Unreachable:
            return _error(503, "the database cannot be reached")
        return web.json_response({"ok": True})

    async def _holder(self, request: web.Request) -> Holder | None:
        """A browser sends its password by itself, whichever site asks it to, so that can only read."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic" and request.method == "GET":
            with contextlib.suppress(ValueError):
                return await asyncio.to_thread(self._tokens.holder, base64.b64decode(token).decode().partition(":")[2])
        return await asyncio.to_thread(self._tokens.holder, token.strip()) if scheme.lower() == "bearer" else None

    async def _session(self, request: web.Request) -> web.StreamResponse:
        """A session's URL is all that the client under test needs. Inspecting or deleting it takes a token."""
        # A scripted reply can be any page, and another site's form could have a browser show it as one of ours.
        own = [f"{scheme}://{request.host}" for scheme in ("http", "https")]
        if request.headers.get("Origin", own[0]) not in [*own, "/".join((self._public_url or "").split("/")[:3])]:
            return _error(403, "the fake does not answer pages from another origin")
        if (project := self.sessions.project_of(request.match_info["session"])) is None:
            return _error(404, "session_not_found")
        rest = request.match_info["rest"]
        inspects = re.fullmatch(r"/?|/_fake/.+", rest) and not rest.endswith("/responses")
        return await self.sessions.answer(request, project, await self._holder(request) if inspects else None)

    async def _logged(self, route: Route, request: web.Request) -> web.StreamResponse:
        started = time.monotonic()
        try:
            response = await self._answer(route, request)
        except Refused as refused:
            response = _error(refused.status, str(refused))
        except InvalidInput as error:
            response = _error(400, str(error))
        except Unreachable as error:
            _log.warning("database_unreachable", error=str(error))
            response = _error(503, "the database cannot be reached")
        if not response.prepared:
            response.headers.update(_HEADERS)
        self._metrics.requests[f"{route.method} {route.path}", str(response.status)] += 1
        took = round((time.monotonic() - started) * 1000)
        _log.info("request", method=route.method, path=request.rel_url.raw_path, status=response.status, ms=took)
        return response

    async def _answer(self, route: Route, request: web.Request) -> web.StreamResponse:
        if (holder := await self._holder(request)) is None:
            raise Refused(401, "this needs the header 'Authorization: Bearer <token>', with a valid token")
        if route.operator and holder.project is not None:
            raise Refused(403, "this needs the operator's token")
        if not request.path.isprintable():
            raise Refused(404, "no such thing")
        given = await route.handler(Call(request, holder, self._runs, self._tokens, self._upload_bytes))
        if isinstance(given, web.StreamResponse):
            return given
        if isinstance(given, bytes):
            return web.Response(body=given, content_type=route.gives, charset="utf-8")
        if given is None:
            return web.Response(status=route.status)
        return web.json_response(body=msgspec.json.encode(given), status=route.status)
