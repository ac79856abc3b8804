"""The server: a listening socket, and the one function that routes a request."""

import asyncio
import logging
import socket
from typing import TYPE_CHECKING, Any, Self

from aiohttp import web
from aiohttp.http import HttpProcessingError

from kogen_fake import limits
from kogen_fake.http import oauth, provider
from kogen_fake.http.messages import BadBody, error_response
from kogen_fake.http.tunnel import Doorway
from kogen_fake.oauth.realms import ROUTES
from kogen_fake.session import Session

if TYPE_CHECKING:
    from kogen_fake.certificates import Tls

_logger = logging.getLogger("kogen_fake.http")
# A client that does not speak HTTP gets a 400; that is no reason for a traceback.
_logger.addFilter(lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError)))


class Server:
    def __init__(
        self,
        session: Session,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        inspection: bool = True,
        proxy: bool = False,
        tls: bool = False,
        certificates: "Tls | None" = None,
        public_url: str | None = None,
    ) -> None:
        self.session = session
        self.host, self.port = host, port
        self.public_url = public_url.rstrip("/") if public_url else None
        self._proxy, self._tls, self._certificates = proxy, tls, certificates
        self._doorways: set[Doorway] = set()

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"{'https' if self._tls else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def ca_pem(self) -> bytes:
        """The certificate that a client must trust, with `tls` or `proxy`."""
        if self._certificates is None:
            raise RuntimeError("only a started server with tls=True or proxy=True has a certificate")
        return self._certificates.ca_pem

    async def __aenter__(self) -> Self:
        if (self._proxy or self._tls) and self._certificates is None:
            self._certificates = await asyncio.to_thread(_temporary_certificates)
        context = self._certificates.context if self._certificates else None
        self._http = http = web.Server(
            self._route,
            handler_cancellation=True,
            access_log=None,
            logger=_logger,
            auto_decompress=False,
            tcp_keepalive=False,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
        )
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        listening = socket.create_server((self.host, self.port), family=family)
        self.port = listening.getsockname()[1]
        self._listener = await asyncio.get_running_loop().create_server(
            (lambda: Doorway(http, context, self._doorways)) if self._proxy and context else http,
            sock=listening,
            backlog=4096,
            ssl=context if self._tls else None,
        )
        return self

    async def __aexit__(self, *exc_info: Any) -> None:
        """Open streams and running side effects are cancelled, not waited for."""
        self._listener.close()
        for _ in range(3):  # a connection that was just accepted takes this many turns to reach its protocol
            await asyncio.sleep(0)
        for doorway in list(self._doorways):
            doorway.abort()
        for connection in self._http.connections:
            if connection.transport is not None:
                connection.transport.abort()
        for _ in range(3):  # and as many for its handler to see the cancellation
            await asyncio.sleep(0)
        await asyncio.gather(*self.session.side_effects.cancel(), return_exceptions=True)

    async def _route(self, request: web.BaseRequest) -> web.StreamResponse:
        session, prefix = self.session, ""
        path, method = request.raw_path.partition("?")[0], request.method
        if method == "POST" and path.endswith("/responses"):
            return await provider.responses(request, session, path, None)
        try:
            if (method, path) in ROUTES:
                base_url = (self.public_url or f"{request.scheme}://{request.host}") + prefix
                response, _ = await oauth.answer(request, session, base_url, *ROUTES[method, path])
                return response
        except BadBody as bad:
            return error_response(bad.status, str(bad))
        if method == "GET" and path.endswith("/models"):
            return provider.models(session)
        if method == "GET" and path.endswith("/responses") and "Upgrade" in request.headers:
            return error_response(426, "The fake has no WebSocket transport; POST to this URL.")
        return error_response(404, "not_found")


def _temporary_certificates() -> "Tls":
    from kogen_fake.certificates import temporary_certificates

    return temporary_certificates()
