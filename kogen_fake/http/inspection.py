"""The `/_fake` routes: scripts, settings, journals, sessions, metrics and the inspector page."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from importlib.resources import files
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web

from kogen_fake import limits
from kogen_fake.cpu import OutOfTime, within
from kogen_fake.http import listing
from kogen_fake.http.messages import error_response, json_response, read_body
from kogen_fake.journal import views
from kogen_fake.monitor import Monitor
from kogen_fake.registry import Registry
from kogen_fake.script.files import decode_script
from kogen_fake.script.steps import Step, parse_script
from kogen_fake.session import Session
from kogen_fake.validation import InvalidInput, convert, parse_json

T = TypeVar("T")
_STATUS_EVERY_S = 0.1
_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("page", "dom", "request", "oauth")},
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


_Marker = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.NAME_CHARS)]


class Forbidden(InvalidInput):
    """Valid, but not allowed on this server."""


class NewSession(msgspec.Struct, forbid_unknown_fields=True):
    script: list[Any] | None = None
    config: dict[str, Any] = {}
    time_scale: Annotated[float, msgspec.Meta(ge=0, le=1e6)] | None = None
    role_markers: Annotated[dict[_Marker, _Marker], msgspec.Meta(max_length=limits.ROLES)] | None = None


class StatusQuery(msgspec.Struct):
    follow: bool = False


def public(path: str) -> web.Response | None:
    """What needs no permission, since it says nothing about any session."""
    if path == "":
        return web.Response(status=302, headers={"Location": "_fake/"})
    if path == "/health":
        return json_response({"ok": True})
    if path in _PAGE_FILES:
        name, content_type = _PAGE_FILES[path]
        body = files(__package__).joinpath("page", name).read_bytes()
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_PAGE_HEADERS)
    return None


def _new_session(body: bytes) -> tuple[NewSession, list[Step]]:
    wanted = convert(parse_json(body, "body") if body.strip() else {}, NewSession)
    if wanted.script == []:
        raise InvalidInput("script", "the script has no steps")
    return wanted, parse_script(wanted.script or [])


async def _read_script(request: web.BaseRequest, decode: Callable[[bytes], T]) -> T:
    body = await read_body(request, limits.SCRIPT_BYTES)
    try:
        return within(limits.SCRIPT_CPU_S, decode, body)
    except OutOfTime:
        raise InvalidInput("script", f"reading it took more than {limits.SCRIPT_CPU_S:g} s of CPU time") from None


@dataclass
class Inspection:
    """One permitted request to `/_fake`."""

    request: web.BaseRequest
    session: Session
    registry: Registry
    monitor: Monitor
    server_url: str
    allow_side_effects: bool
    argument: str = ""  # what `*` stood for in the route

    async def answer(self, path: str) -> web.StreamResponse:
        name, _, self.argument = path.removeprefix("/").partition("/")
        route = _ROUTES.get((self.request.method, f"{name}/*" if self.argument else name))
        if route is None or (self.session.id and name in _SERVER_WIDE):
            return error_response(404, "not_found")
        try:
            result = await route(self)
        except InvalidInput as error:
            return error_response(403 if isinstance(error, Forbidden) else 400, str(error))
        if isinstance(result, web.StreamResponse):
            return result
        return json_response({"ok": True} if result is None else result, headers={"Cache-Control": "no-store"})

    async def list_requests(self) -> web.StreamResponse:
        query = listing.parse_query(self.request.query, listing.RequestQuery)
        view = views.summary if query.view == "summary" else views.request
        return await listing.records(self.request, self.session, self.session.journal, query, view)

    async def list_oauth(self) -> web.StreamResponse:
        query = listing.parse_query(self.request.query, listing.OAuthQuery)
        return await listing.records(self.request, self.session, self.session.oauth_journal, query, views.oauth)

    async def show_request(self) -> Any:
        index = int(self.argument) if self.argument.isdecimal() and len(self.argument) < 16 else None
        if (record := self.session.journal.get(index)) is not None:
            return views.detail(self.session, record)
        if index is not None and index < self.session.journal.dropped:
            return error_response(410, "This record was dropped from the full journal.")
        return error_response(404, "not_found")

    async def clear_journal(self) -> None:
        self.session.clear_journal()

    async def status(self) -> Any:
        async def as_lines() -> AsyncGenerator[bytes, None]:
            async with aclosing(listing.changes(self.session)) as woken:
                async for _ in woken:
                    yield msgspec.json.encode(views.status(self.session)) + b"\n"
                    await asyncio.sleep(_STATUS_EVERY_S)

        if listing.parse_query(self.request.query, StatusQuery).follow:
            return await listing.send(self.request, "application/x-ndjson", as_lines())
        return views.status(self.session)

    async def remaining(self) -> Any:
        return self.session.remaining()

    async def side_effects(self) -> Any:
        return self.session.side_effect_log()

    async def show_script(self) -> Any:
        return [{"step": entry.step, "uses": entry.uses} for entry in self.session.script.entries]

    async def load_script(self) -> None:
        self.session.load(await self._steps(), open_ended=True)

    async def append_script(self) -> None:
        self.session.append(await self._steps(), open_ended=True)

    async def _steps(self) -> list[Step]:
        return self._allowed(await _read_script(self.request, lambda body: decode_script(body, "script")))

    def _allowed(self, steps: list[Step]) -> list[Step]:
        for step in steps:
            if step.side_effect_sh is not None and not self.allow_side_effects:
                problem = "a script sent over HTTP may run commands only if the server has --allow-side-effects"
                raise Forbidden(f'step "{step.id}": side_effect_sh', problem)
        return steps

    async def reset(self) -> None:
        self.session.reset()

    async def show_config(self) -> Any:
        return self.session.settings

    async def configure(self) -> None:
        changes = parse_json(await read_body(self.request, limits.FORM_BYTES), "config")
        self.session.configure(convert(changes, dict[str, Any], "config"))

    async def rotate_key(self) -> None:
        self.session.configure({"key_generation": self.session.settings.key_generation + 1})

    async def create_session(self) -> web.Response:
        wanted, steps = await _read_script(self.request, _new_session)
        session = self.registry.new_session(wanted.time_scale, wanted.role_markers)
        session.configure(wanted.config)
        session.load(self._allowed(steps), open_ended=True)
        if not self.registry.add(session):
            return error_response(
                429, f"The server has its limit of {self.registry.max_sessions} sessions; delete some."
            )
        url = f"{self.server_url}/s/{session.id}"
        return json_response({"id": session.id, "url": url, "base_url": f"{url}/v1"}, 201, {"Location": url})

    async def delete_session(self) -> Any:
        return None if self.registry.delete(self.argument) else error_response(404, "session_not_found")

    async def metrics(self) -> web.Response:
        from prometheus_client import generate_latest

        return web.Response(body=generate_latest(self.monitor), headers={"Content-Type": "text/plain; version=0.0.4"})


_SERVER_WIDE = ("sessions", "metrics")
_ROUTES: dict[tuple[str, str], Callable[[Inspection], Awaitable[Any]]] = {
    ("GET", "requests"): Inspection.list_requests,
    ("GET", "requests/*"): Inspection.show_request,
    ("DELETE", "requests"): Inspection.clear_journal,
    ("GET", "oauth"): Inspection.list_oauth,
    ("GET", "status"): Inspection.status,
    ("GET", "remaining"): Inspection.remaining,
    ("GET", "side-effects"): Inspection.side_effects,
    ("GET", "script"): Inspection.show_script,
    ("POST", "script"): Inspection.load_script,
    ("POST", "append"): Inspection.append_script,
    ("POST", "reset"): Inspection.reset,
    ("GET", "config"): Inspection.show_config,
    ("POST", "config"): Inspection.configure,
    ("POST", "rotate-key"): Inspection.rotate_key,
    ("POST", "sessions"): Inspection.create_session,
    ("DELETE", "sessions/*"): Inspection.delete_session,
    ("GET", "metrics"): Inspection.metrics,
}
