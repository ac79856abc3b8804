"""Who may use `/_fake`. A web page in the user's browser can reach loopback, so that alone is no permission."""

import secrets
from urllib.parse import urlsplit

from aiohttp import web

from kogen_fake.hosts import is_loopback
from kogen_fake.http.messages import error_response


def refusal(request: web.BaseRequest, token: str | None, public_url: str | None) -> web.Response | None:
    host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
    if origin is not None and origin.lower() not in _own_origins(host, public_url):
        return error_response(403, "/_fake does not answer pages from another origin.")
    if token is not None:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            return None
        message = "/_fake needs the header 'Authorization: Bearer <token>', with the server's KOGEN_FAKE_TOKEN."
        return error_response(401, message, {"WWW-Authenticate": "Bearer"})
    if not _is_local(host):
        return error_response(403, "/_fake answers only to a loopback host name, unless KOGEN_FAKE_TOKEN is set.")
    return None


def _own_origins(host: str, public_url: str | None) -> list[str]:
    public = ["/".join(public_url.lower().split("/")[:3])] if public_url else []
    return [f"http://{host}", f"https://{host}", *public]


def _is_local(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False
