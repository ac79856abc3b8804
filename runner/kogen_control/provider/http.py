"""One HTTP exchange under the deadlines of §4.5, directly or through the proxy that the environment names."""

import base64
import os
import time
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlencode, urlsplit

from kogen_control.common import Failure, Json, parse_object

BODY_CAP = 16_000_000
AUTH_TIMEOUT_S = 20.0
SEAMS = ("KOGEN_PROVIDER_URL", "KOGEN_AUTH_URL")


class Exchange(NamedTuple):
    status: int
    body: bytes
    cut: str | None  # why the body is not whole: `timeout`, `stall`, `transport` or `oversize`

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300 and not self.cut

    @property
    def json(self) -> Json:
        return parse_object(self.body) or {}


def exchange(
    url: str, headers: dict[str, str], body: bytes | None, first_byte_by: float, idle_s: float, done_by: float
) -> Exchange:
    """POST `body`, or GET without one. The two deadlines are `time.monotonic` values."""
    status, received = 0, bytearray()

    def patience() -> float:
        now = time.monotonic()
        left = min(idle_s if received else first_byte_by - now, done_by - now)
        if left <= 0:
            raise TimeoutError
        return left

    connection, target, proxy_headers = _route(url)
    try:
        connection.timeout = patience()
        connection.request("GET" if body is None else "POST", target, body, headers | proxy_headers)
        sock = connection.sock
        sock.settimeout(patience())
        with connection.getresponse() as response:
            status = response.status
            while len(received) <= BODY_CAP and not response.isclosed():
                sock.settimeout(patience())
                if not (chunk := response.read1(1 << 16)):
                    break
                received += chunk
            cut = "oversize" if len(received) > BODY_CAP else "transport" if response.length else None
    except TimeoutError:
        cut = "stall" if received and time.monotonic() < done_by else "timeout"
    except (OSError, HTTPException):
        cut = "transport"
    finally:
        connection.close()
    return Exchange(status, bytes(received), cut)


def auth_call(url: str, form: dict[str, str] | None = None) -> Exchange:
    """GET an OAuth document, or POST a form."""
    headers = {"accept": "application/json", "user-agent": "kogen/0.1"}
    if form:
        headers["content-type"] = "application/x-www-form-urlencoded"
    deadline = time.monotonic() + AUTH_TIMEOUT_S
    return exchange(url, headers, urlencode(form).encode() if form else None, deadline, AUTH_TIMEOUT_S, deadline)


def _route(url: str) -> tuple[HTTPConnection, str, dict[str, str]]:
    parts = urlsplit(url)
    proxy = _proxy_for(parts)
    if not proxy and parts.netloc not in (urlsplit(os.environ.get(seam, "")).netloc or None for seam in SEAMS):
        detail = f"kogen-control talks only to a fake, not to {parts.hostname}; set {' and '.join(SEAMS)}, or a proxy."
        raise Failure("provider/unsupported", detail)
    secure = parts.scheme == "https"
    kind = HTTPSConnection if secure else HTTPConnection
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    if not proxy:
        return kind(parts.hostname or "", parts.port), path, {}
    login = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}".encode()
    headers = {"proxy-authorization": f"Basic {base64.b64encode(login).decode()}"} if proxy.username else {}
    connection = kind(proxy.hostname or "", proxy.port or 80)
    if not secure:
        return connection, url, headers
    connection.set_tunnel(parts.hostname or "", parts.port or 443, headers)
    return connection, path, {}


def _proxy_for(parts: SplitResult) -> SplitResult | None:
    def setting(name: str) -> str:
        return os.environ.get(name) or os.environ.get(name.upper(), "")

    proxy = setting(f"{parts.scheme}_proxy") or setting("all_proxy")
    exempt = [name.strip().lstrip(".").lower() for name in setting("no_proxy").split(",") if name.strip()]
    if not proxy or any(name in ("*", parts.netloc) or f".{parts.hostname}".endswith(f".{name}") for name in exempt):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")
