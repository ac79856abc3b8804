"""Grok's device-code sign-in and its refresh (§4.10.2)."""

import os
import time
from urllib.parse import urlsplit

from kogen_control.common import Json, say
from kogen_control.provider import credentials
from kogen_control.provider.errors import ProviderError
from kogen_control.provider.http import Exchange, auth_call

ISSUER = "https://auth.x.ai"
CLIENT_ID = "b1a00492-073a-47ea-816f-4c329264a828"
SCOPE = "openid profile email offline_access grok-cli:access api:access"
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
DEFAULT_INTERVAL_S, SLOW_DOWN_S = 5, 5

NO_LOGIN = "Grok login is missing or invalid; run `kogen provider login grok`."
EXPIRED = "Grok sign-in code expired; run `kogen provider login grok` again."
POLL_ERRORS = {"expired_token": EXPIRED, "access_denied": "Grok sign-in was cancelled."}


def _call(url: str, form: dict[str, str] | None = None) -> Exchange:
    answer = auth_call(url, form)
    if answer.cut == "transport":
        raise ProviderError("login", "Grok sign-in could not connect to xAI.")
    if answer.cut:
        raise ProviderError("login", "Grok sign-in timed out.")
    return answer


def login(label: str) -> str | None:
    """Sign in, save the credential and return the account's email."""
    device_url, token_url = _endpoints()
    answer = _call(device_url, {"client_id": CLIENT_ID, "scope": SCOPE})
    if not answer.ok:
        raise ProviderError("login", f"Grok device sign-in failed (HTTP {answer.status}).")
    device = answer.json
    uri = device.get("verification_uri_complete") or device.get("verification_uri")
    texts = (device.get("device_code"), device.get("user_code"), uri)
    if not all(isinstance(text, str) and text for text in texts) or not isinstance(device.get("expires_in"), int):
        raise ProviderError("login", "Grok returned an invalid device sign-in response.")
    say(f"Grok sign-in code: {device['user_code']}", f"Open: {uri}")

    tokens = _poll(token_url, device)
    if not all(isinstance(tokens.get(key), str) and tokens[key] for key in ("access_token", "refresh_token")):
        raise ProviderError("login", "Grok returned an invalid sign-in token response.")
    email: str | None = tokens.get("email") or credentials.jwt_claims(str(tokens.get("id_token"))).get("email")
    credential = {"client_id": CLIENT_ID, "token_endpoint": token_url, "email": email}
    credentials.put("grok", label, credentials.with_tokens(credential, tokens | {"id_token": None}))
    return email


def _endpoints() -> tuple[str, str]:
    issuer = os.environ.get("KOGEN_AUTH_URL", ISSUER).rstrip("/")
    answer = _call(f"{issuer}/.well-known/openid-configuration")
    if not answer.ok:
        raise ProviderError("login", f"Grok sign-in discovery failed (HTTP {answer.status}).")
    device = answer.json.get("device_authorization_endpoint") or f"{issuer}/oauth2/device/code"
    token = answer.json.get("token_endpoint")
    if not isinstance(device, str) or not isinstance(token, str):
        raise ProviderError("login", "Grok returned an invalid sign-in discovery document.")
    for parts in (urlsplit(device), urlsplit(token)):
        on_seam = parts[:2] == urlsplit(issuer)[:2]  # the seam alone may be plain HTTP
        if "@" in parts.netloc or not parts.hostname or (parts.scheme != "https" and not on_seam):
            raise ProviderError("login", "Grok returned an invalid sign-in endpoint.")
    return device, token


def _poll(url: str, device: Json) -> Json:
    interval = max(device["interval"], 1) if isinstance(device.get("interval"), int) else DEFAULT_INTERVAL_S
    deadline = time.monotonic() + device["expires_in"]
    while True:
        time.sleep(max(min(interval, deadline - time.monotonic()), 0))
        if time.monotonic() >= deadline:
            raise ProviderError("login", EXPIRED)
        answer = _call(url, {"grant_type": DEVICE_GRANT, "device_code": device["device_code"], "client_id": CLIENT_ID})
        problem = str(answer.json.get("error", ""))
        if answer.ok and not problem:
            return answer.json
        if problem == "slow_down":
            interval += SLOW_DOWN_S
        elif problem != "authorization_pending":
            failed = f"Grok sign-in polling failed (HTTP {answer.status})."
            raise ProviderError("login", POLL_ERRORS.get(problem, failed))


def refreshed(credential: Json) -> Json:
    grant = {"grant_type": "refresh_token", "refresh_token": credential.get("refresh_token", "")}
    answer = auth_call(credential.get("token_endpoint") or f"{ISSUER}/oauth2/token", grant | {"client_id": CLIENT_ID})
    if answer.cut == "transport":
        raise ProviderError("login", "Grok session could not refresh. Check the network and sign in again.")
    if answer.cut:
        raise ProviderError("login", "Grok session refresh timed out.")
    if not answer.ok or not answer.json.get("access_token"):
        raise ProviderError("login", "Grok login is unavailable; run `kogen provider login grok`.")
    return credentials.with_tokens(credential, answer.json | {"id_token": None})
