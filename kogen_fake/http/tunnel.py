"""The proxy: a `CONNECT` to a provider's host is answered by the fake itself, over TLS. Nothing is ever dialled."""

import asyncio
import ssl
from collections.abc import Callable
from typing import cast

from kogen_fake import limits
from kogen_fake.hosts import PROVIDER_HOSTS

_TARGETS = {f"{host}:443".encode() for host in PROVIDER_HOSTS}
_REFUSAL = f"This proxy serves only port 443 of {', '.join(PROVIDER_HOSTS)}.\n".encode()


class Doorway(asyncio.Protocol):
    """Reads a connection's first bytes, opens the tunnel if they ask for one, and hands over to HTTP."""

    def __init__(self, http: Callable[[], asyncio.Protocol], context: ssl.SSLContext, waiting: set["Doorway"]) -> None:
        self._http, self._context, self._waiting = http, context, waiting
        self._received = b""
        self._handshake: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._waiting.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._waiting.discard(self)

    def abort(self) -> None:
        if self._handshake is not None:
            self._handshake.cancel()
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._received += data
        if self._handshake is not None:
            return  # the first bytes through the tunnel, a moment before the handover
        if not b"CONNECT ".startswith(self._received[:8]):
            self._hand_over(self._transport)
        elif b"\r\n\r\n" in self._received or len(self._received) > limits.HEADER_BYTES:
            self._connect(self._received.split(b" ", 2)[1].lower())

    def _connect(self, target: bytes) -> None:
        if target not in _TARGETS:
            head = (
                b"HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"
            )
            self._transport.write(head % len(_REFUSAL) + _REFUSAL)
            self._transport.close()
            return
        self._received = b""
        self._transport.pause_reading()
        self._transport.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        self._handshake = asyncio.create_task(self._start_tls())

    async def _start_tls(self) -> None:
        try:
            tunnel = await asyncio.get_running_loop().start_tls(self._transport, self, self._context, server_side=True)
        except OSError:  # the client does not trust the certificate, or left
            tunnel = None
        if tunnel is not None and not self._transport.is_closing():
            self._hand_over(tunnel)
        self._waiting.discard(self)

    def _hand_over(self, transport: asyncio.Transport) -> None:
        self._waiting.discard(self)
        protocol = self._http()
        transport.set_protocol(protocol)
        protocol.connection_made(transport)
        protocol.data_received(self._received)
