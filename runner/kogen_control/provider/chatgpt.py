"""Sign in with ChatGPT (§4.6): PKCE, the loopback callback, the id token's checks, refresh and revocation."""

import base64
import hashlib
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

from kogen_control.common import Json, compact, kogen_home, new_id, read_object, say, scaled, write
from kogen_control.custody.environment import base_env
from kogen_control.provider import credentials
from kogen_control.provider.errors import ProviderError, error
from kogen_control.provider.http import auth_call

ISSUER = "https://auth.openai.com"
RESOURCE = "https://api.openai.com/v1"
REDIRECT = "http://127.0.0.1:1455/auth/callback"
PLAN_SCOPE = "chatgpt.tokens.use.direct"
SCOPE = f"openid profile email offline_access resource.invoke {PLAN_SCOPE}"
NEW_CLIENT = "dynamic_agent_client"
LOGIN_WAIT_MS = 300_000


def _auth_url(path: str) -> str:
    return os.environ.get("KOGEN_AUTH_URL", ISSUER).rstrip("/") + path


def _refused(why: str) -> ProviderError:
    return ProviderError("login", f"ChatGPT sign-in failed: {why}.")


def _discover() -> Json:
    answer = auth_call(_auth_url("/.well-known/openid-configuration"))
    if not answer.ok or answer.json.get("issuer") != ISSUER:
        raise _refused(f"the discovery document is unavailable or its issuer is not {ISSUER}")
    return answer.json


def login(label: str) -> str | None:
    """Sign in, save the credential and return the account's email."""
    known, discovery, host_id = credentials.profile("chatgpt", label), _discover(), _host_id()
    verifier, state, nonce = _base64url(os.urandom(48)), new_id(), new_id()
    query = {
        "client_id": known.get("client_id") or NEW_CLIENT,
        "ext_agent_host_id": host_id,
        "response_type": "code",
        "redirect_uri": REDIRECT,
        "scope": SCOPE,
        "resource": RESOURCE,
        "state": state,
        "nonce": nonce,
        "code_challenge_method": "S256",
        "code_challenge": _base64url(hashlib.sha256(verifier.encode()).digest()),
    }
    if query["client_id"] == NEW_CLIENT:
        query["agent_name_hint"] = "Kogen"
    callback = _authorize(_auth_url(f"/api/accounts/authorize?{urlencode(query)}"), state)

    client_id = callback.get("client_id") or query["client_id"]
    grant = {"grant_type": "authorization_code", "code": callback["code"], "code_verifier": verifier}
    grant |= {"client_id": client_id, "redirect_uri": REDIRECT, "resource": RESOURCE}
    answer = auth_call(_auth_url("/api/accounts/oauth/token"), grant)
    if not answer.ok or not answer.json.get("access_token"):
        raise _refused(f"the token exchange gave no access token (HTTP {answer.status})")
    credential = credentials.with_tokens({"client_id": client_id, "host_id": host_id}, answer.json)
    if PLAN_SCOPE not in credential["scopes"]:
        raise _refused(f"the scope {PLAN_SCOPE} was not granted")
    claims = _checked_claims(credential.get("id_token", ""), discovery, client_id, nonce)
    if known.get("subject") not in (None, claims["sub"]):
        raise _refused(f"the label {label} belongs to another account")

    email: str | None = claims.get("email")
    facts = {"client_id": client_id, "subject": claims["sub"]}
    flags = {"plan_usage": True, "notice_shown": True, "remote_revoked": False}
    credentials.put("chatgpt", label, credential | facts | {"email": email}, **facts, **flags)
    if not known.get("notice_shown"):
        say("You're using your ChatGPT plan")
    return email


def _authorize(url: str, state: str) -> dict[str, str]:
    """Send the browser to `url`, and return the query that it brings back to the loopback."""
    try:
        listener = socket.create_server(("127.0.0.1", 1455))  # with address reuse
    except OSError:
        raise _refused("port 1455 is in use") from None
    with listener:
        say("Continue with ChatGPT", url)
        with suppress(OSError):  # the browser is the user's, so it is not in Kogen's custody
            argv, null = ["open" if sys.platform == "darwin" else "xdg-open", url], subprocess.DEVNULL
            subprocess.Popen(argv, env=base_env(), stdin=null, stdout=null, stderr=null, start_new_session=True)
        deadline = time.monotonic() + scaled(LOGIN_WAIT_MS)
        while (left := deadline - time.monotonic()) > 0:
            listener.settimeout(left)
            with suppress(OSError), listener.accept()[0] as browser:
                browser.settimeout(min(left, 5))
                if (query := _answer_callback(browser, state)) is not None:
                    return query
    raise _refused("no callback came in time")


def _answer_callback(browser: socket.socket, state: str) -> dict[str, str] | None:
    def answer(status: str, text: str) -> None:
        head = f"HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {len(text)}\r\nconnection: close"
        browser.sendall(f"{head}\r\n\r\n{text}".encode())

    with browser.makefile("rb") as request:
        target = urlsplit("".join(request.readline().decode("latin-1").split()[1:2]))
        while request.readline().strip():
            pass
    if target.path != urlsplit(REDIRECT).path:
        answer("404 Not Found", "")
        return None
    query = dict(parse_qsl(target.query))
    if query.get("state") != state or "code" not in query:
        answer("400 Bad Request", "Kogen could not verify this sign-in callback.")
        raise _refused("the callback has the wrong state or no code")
    answer("200 OK", "Kogen sign-in complete. You can close this tab.")
    return query


def _checked_claims(id_token: str, discovery: Json, client_id: str, nonce: str) -> Json:
    import jwt

    keys = auth_call(discovery.get("jwks_uri") or _auth_url("/jwks")).json
    try:
        wanted = jwt.get_unverified_header(id_token).get("kid")
        key = next(key for key in jwt.PyJWKSet.from_dict(keys).keys if wanted in (None, key.key_id))
        claims: Json = jwt.decode(
            id_token, key.key, ["RS256"], {"require": ["exp"], "verify_iat": False}, audience=client_id, issuer=ISSUER
        )
    except (jwt.PyJWTError, StopIteration) as problem:
        raise _refused(f"the id token is not valid ({str(problem) or 'unknown key'})") from None
    if claims.get("nonce") != nonce:
        raise _refused("the id token has the wrong nonce")
    if not claims.get("sub"):
        raise _refused("the id token has no subject")
    return claims


def refreshed(credential: Json) -> Json:
    grant = {"grant_type": "refresh_token", "refresh_token": credential.get("refresh_token", "")}
    grant |= {"client_id": credential.get("client_id", ""), "resource": RESOURCE}
    answer = auth_call(_auth_url("/api/accounts/oauth/token"), grant)
    if answer.cut:
        raise error("chatgpt", answer.cut)
    if not answer.ok or not answer.json.get("access_token"):
        raise error("chatgpt", "login")
    return credentials.with_tokens(credential, answer.json)


def revoke(label: str) -> bool:
    """Whether no token of this label is left live."""
    credential = credentials.get("chatgpt", label)
    if credential is None:
        return True
    kind = "refresh_token" if credential.get("refresh_token") else "access_token"
    form = {"token": credential[kind], "token_type_hint": kind, "client_id": credential.get("client_id", "")}
    try:
        return auth_call(_discover().get("revocation_endpoint") or _auth_url("/revoke"), form).ok
    except ProviderError:
        return False


def _host_id() -> str:
    import uuid

    path = f"{kogen_home()}/host.json"
    host = read_object(path) or {}
    if "ext_agent_host_id" not in host:
        host = {"ext_agent_host_id": uuid.uuid4().urn}
        write(path, compact(host), 0o600)
    return str(host["ext_agent_host_id"])


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
