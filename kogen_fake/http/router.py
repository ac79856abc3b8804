"""The one function that routes a request. There is no middleware: a provider request passes two comparisons."""

from dataclasses import dataclass

from aiohttp import web

from kogen_fake.http import access, inspection, oauth, provider
from kogen_fake.http.messages import BadBody, error_response
from kogen_fake.journal.masking import without_provider_keys
from kogen_fake.monitor import Monitor
from kogen_fake.oauth.realms import ROUTES
from kogen_fake.registry import Registry
from kogen_fake.session import Session


@dataclass
class Router:
    session: Session
    registry: Registry
    monitor: Monitor
    inspection: bool
    token: str | None
    public_url: str | None
    allow_side_effects: bool

    async def route(self, request: web.BaseRequest) -> web.StreamResponse:
        session, method, path = self.session, request.method, request.raw_path.partition("?")[0]
        if not path.startswith("/"):
            return error_response(
                403, "The fake forwards nothing. With --proxy, it answers CONNECT for provider hosts."
            )
        if not request.raw_path.isascii():
            return error_response(400, "The URL has characters that must be percent-encoded.")
        if path.startswith("/s/") and self.inspection:
            session_id, slash, rest = path[3:].partition("/")
            path = slash + rest
            if (named := self.registry.use(session_id)) is None:
                return self._logged("session_not_found", request, path, error_response(404, "session_not_found"))
            session = named
        if method == "POST" and path.endswith("/responses"):
            return await provider.responses(request, session, path, self.monitor)
        try:
            return await self._other(request, session, method, path)
        except BadBody as bad:
            return error_response(bad.status, f"The request was refused: {bad}.")

    async def _other(self, request: web.BaseRequest, session: Session, method: str, path: str) -> web.StreamResponse:
        if not (host := request.headers.get("Host", "localhost")).isascii():
            return error_response(400, "The Host header is not a host name.")
        server_url = self.public_url or f"{request.scheme}://{host}"
        if (method, path) in ROUTES:
            base_url = f"{server_url}/s/{session.id}" if session.id else server_url
            return await oauth.answer(request, session, base_url, *ROUTES[method, path], self.monitor)
        if self.inspection and (path == "/_fake" or path.startswith("/_fake/")):
            return await self._inspect(request, session, path.removeprefix("/_fake"), server_url)
        if method == "DELETE" and session.id and path in ("", "/"):
            return await self._inspect(request, self.session, f"/sessions/{session.id}", server_url)
        if method == "GET" and path.endswith("/models"):
            return self._logged("models", request, path, provider.models(session))
        if method == "GET" and path.endswith("/responses") and "Upgrade" in request.headers:
            refusal = error_response(426, "The fake has no WebSocket transport; POST to this URL.")
            return self._logged("websocket_refused", request, path, refusal)
        return self._logged("not_found", request, path, error_response(404, "not_found"))

    def _logged(self, event: str, request: web.BaseRequest, path: str, response: web.Response) -> web.Response:
        """For a request that leaves no record. `path` is without a session's id, which is a credential."""
        self.monitor.other(event, method=request.method, path=without_provider_keys(path)[:200], status=response.status)
        return response

    async def _inspect(self, request: web.BaseRequest, session: Session, path: str, url: str) -> web.StreamResponse:
        if request.method in ("GET", "HEAD") and (response := inspection.public(path)) is not None:
            return response
        if (response := access.refusal(request, self.token, self.public_url)) is not None:
            return response
        call = inspection.Inspection(request, session, self.registry, self.monitor, url, self.allow_side_effects)
        return await call.answer(path)
