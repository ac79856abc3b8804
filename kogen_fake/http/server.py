"""The server: a listening socket for a session, quick to start and to stop."""

import asyncio
import logging
import secrets
import socket
from typing import TYPE_CHECKING, Any, Self

from aiohttp import web
from aiohttp.http import HttpProcessingError

from kogen_fake import limits
from kogen_fake.hosts import is_loopback
from kogen_fake.http.router import Router
from kogen_fake.http.tunnel import Doorway
from kogen_fake.log import Log
from kogen_fake.monitor import Monitor
from kogen_fake.registry import Registry
from kogen_fake.session import Session

if TYPE_CHECKING:
    from kogen_fake.certificates import Tls

_EXPIRY_EVERY_S = 60
_logger = logging.getLogger("kogen_fake.http")
# A client that does not speak HTTP gets a 400; that is no reason for a traceback.
_logger.addFilter(lambda entry: not (entry.exc_info and isinstance(entry.exc_info[1], HttpProcessingError)))


class Server:
    """`async with Server(session) as server` serves the session at `server.url`.

    With `inspection=False` there is no `/_fake` and there are no named sessions, so that a client under test cannot
    read the script or erase the evidence. Off loopback, `token` is made up unless it is given.
    """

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
        token: str | None = None,
        allow_side_effects: bool = False,
        max_sessions: int = limits.SESSIONS,
        session_idle_s: float = limits.SESSION_IDLE_S,
        log: Log | None = None,
    ) -> None:
        self.session = session
        self.host, self.port = host, port
        self.token = token or (None if is_loopback(host) else secrets.token_urlsafe(24))
        self._registry = Registry(session, max_sessions, session_idle_s)
        self.monitor = Monitor(log, self._registry)
        public_url = public_url.rstrip("/") if public_url else None
        self._router = Router(
            session, self._registry, self.monitor, inspection, self.token, public_url, allow_side_effects
        )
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
            self._router.route,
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
        self._expire_sessions()
        return self

    async def __aexit__(self, *exc_info: Any) -> None:
        """Open streams and running side effects are cancelled, not waited for."""
        self._listener.close()
        self._expiry.cancel()
        for _ in range(3):  # a connection that was just accepted takes this many turns to reach its protocol
            await asyncio.sleep(0)
        for doorway in list(self._doorways):
            doorway.abort()
        for connection in self._http.connections:
            if connection.transport is not None:
                connection.transport.abort()
        for _ in range(3):  # and as many for its handler to see the cancellation
            await asyncio.sleep(0)
        effects = [task for session in (self.session, *self._registry.all()) for task in session.side_effects.cancel()]
        await asyncio.gather(*effects, return_exceptions=True)

    def _expire_sessions(self) -> None:
        self._registry.expire()
        self._expiry = asyncio.get_running_loop().call_later(_EXPIRY_EVERY_S, self._expire_sessions)


def _temporary_certificates() -> "Tls":
    from kogen_fake.certificates import temporary_certificates

    return temporary_certificates()
