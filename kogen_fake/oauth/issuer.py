"""The OAuth endpoints. Each takes a request's parameters and returns an Answer, or raises Denied."""

import base64
import hashlib
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import unquote_plus, urlencode, urlsplit

from kogen_fake import limits
from kogen_fake.oauth import keys, tokens
from kogen_fake.oauth.grants import Code, Device, Grant, Grants, Token
from kogen_fake.oauth.realms import CHATGPT, GROK, OIDC, VERIFICATION_PATH, Realm
from kogen_fake.settings import Settings

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_UNREGISTERED_CLIENT = "dynamic_agent_client"


class Answer(NamedTuple):
    body: dict[str, Any]
    status: int = 200


class Denied(Exception):
    def __init__(self, error: str, description: str, status: int = 400) -> None:
        self.answer = Answer({"error": error, "error_description": description}, status)


def _scripted_status(status: int, error: str) -> None:
    if status != 200:
        raise Denied(error, f"The fake is set to answer {status}.", status)


def _overridden(body: dict[str, Any], fields: Mapping[str, Any]) -> Answer:
    return Answer({key: value for key, value in {**body, **fields}.items() if value is not None})


@dataclass
class Issuer:
    """One request to one of a session's issuers."""

    realm: Realm
    base_url: str
    settings: Settings
    grants: Grants
    params: Mapping[str, Any]
    headers: Mapping[str, str]

    def answer(self, action: str) -> Answer:
        try:
            for name, value in {**self.params, "Authorization": self.headers.get("authorization")}.items():
                if isinstance(value, str) and len(value) > limits.OAUTH_PARAMETER_CHARS:
                    raise Denied("invalid_request", f"{name[:40]} is over {limits.OAUTH_PARAMETER_CHARS} characters.")
            answer: Answer = getattr(self, action)()
        except Denied as denied:
            return denied.answer
        return answer

    def kind(self, action: str) -> str:
        """What the journal calls this request."""
        if action != "token":
            return action
        return "device-token" if self.realm is GROK else f"token:{self._param('grant_type') or ''}"

    @property
    def _issuer(self) -> str:
        return self.realm.issuer or f"{self.base_url}/oidc"

    @property
    def _email(self) -> str:
        return self.realm.email if self.settings.email is None else self.settings.email

    def _param(self, name: str) -> str | None:
        value = self.params.get(name)
        return value if value and isinstance(value, str) else None

    def _client_id(self) -> str | None:
        scheme, _, credentials = self.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            with suppress(ValueError):
                return unquote_plus(base64.b64decode(credentials).decode().partition(":")[0])
        return self._param("client_id")

    def discovery(self) -> Answer:
        _scripted_status(self.settings.discovery_status, "server_error")
        document = {
            "issuer": self._issuer,
            **{key: self.base_url + path for key, path in self.realm.endpoints.items()},
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "code_challenge_methods_supported": ["S256"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "grant_types_supported": self._grant_types(),
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic", "client_secret_post"],
            "scopes_supported": self.realm.scope.split(),
        }
        return _overridden(document, self.settings.discovery_fields)

    def _grant_types(self) -> list[str]:
        offered = {"authorization_code": "authorization_endpoint", DEVICE_GRANT: "device_authorization_endpoint"}
        return [*(name for name, key in offered.items() if key in self.realm.endpoints), "refresh_token"]

    def jwks(self) -> Answer:
        return Answer(keys.jwks(self.settings.key_generation))

    def authorize(self) -> Answer:
        redirect_uri, client_id = self._param("redirect_uri") or "", self._param("client_id")
        try:
            target = urlsplit(redirect_uri)
        except ValueError:
            target = urlsplit("")
        if not target.scheme or not redirect_uri.isprintable():
            raise Denied("invalid_request", "redirect_uri must be an absolute URL.")
        query = {"code": f"code_{secrets.token_urlsafe(18)}", "state": self._param("state")}
        if self.realm is CHATGPT and client_id in (None, _UNREGISTERED_CLIENT):
            client_id = query["client_id"] = self.settings.issued_client_id
        if client_id is None:
            raise Denied("invalid_request", "client_id is missing.")
        if error := self._authorization_error():
            query = {**error, "state": query["state"]}
        else:
            grant = Grant(self.realm.name, client_id, self._param("scope"))
            code = Code(grant, redirect_uri, self._param("code_challenge"), self._param("nonce"))
            self.grants.codes.add(str(query["code"]), code)
        if self.settings.callback_fault == "state":
            query["state"] = f"wrong-{secrets.token_urlsafe(12)}"
        if self.settings.callback_fault == "missing_code":
            query["code"] = None
        added = urlencode({key: value for key, value in query.items() if value is not None})
        return Answer({"location": target._replace(query=f"{target.query}&{added}".lstrip("&")).geturl()}, 302)

    def _authorization_error(self) -> dict[str, str] | None:
        if self.settings.callback_fault == "denied":
            return {"error": "access_denied"}
        if self.realm is OIDC and self._param("response_type") != "code":
            return {"error": "unsupported_response_type"}
        if self.realm is OIDC and not (
            self._param("code_challenge") and self._param("code_challenge_method") == "S256"
        ):
            return {"error": "invalid_request", "error_description": "PKCE with S256 is required."}
        return None

    def token(self) -> Answer:
        self.grants.token_requests += 1
        grant_type = self._param("grant_type")
        if grant_type not in self._grant_types():
            raise Denied("unsupported_grant_type", f"This endpoint takes: {', '.join(self._grant_types())}.")
        if grant_type == "refresh_token":
            _scripted_status(self.settings.refresh_status, "invalid_grant")
            return self._refresh()
        _scripted_status(self.settings.token_status, "invalid_grant")
        return self._poll() if grant_type == DEVICE_GRANT else self._redeem_code()

    def _redeem_code(self) -> Answer:
        code = self.grants.codes.get(self._param("code") or "")
        if code is None or code.grant.realm != self.realm.name or code.used:
            raise Denied("invalid_grant", "The code is unknown or was already used.")
        if self._param("redirect_uri") != code.redirect_uri:
            raise Denied("invalid_grant", "redirect_uri is missing, or not the one that the code was issued for.")
        if self._client_id() != code.grant.client_id:
            raise Denied("invalid_grant", "client_id is missing, or not the one that the code was issued to.")
        verifier = self._param("code_verifier")
        digest = hashlib.sha256((verifier or "").encode()).digest()
        if not verifier or base64.urlsafe_b64encode(digest).rstrip(b"=").decode() != code.challenge:
            raise Denied("invalid_grant", "code_verifier does not match the S256 code_challenge.")
        code.used = True
        return self._issue(code.grant, self._new_refresh_token(first=True), code.nonce)

    def _refresh(self) -> Answer:
        presented, client_id = self._param("refresh_token") or "", self._client_id()
        token = self.grants.refresh_tokens.get(presented)
        if token is None or not token.live or token.grant.realm != self.realm.name:
            if not (self.settings.accept_any_refresh_token and presented):
                raise Denied("invalid_grant", "The refresh token was never issued, or was revoked or rotated out.")
            token = Token(Grant(self.realm.name, client_id))
        if not self.settings.accept_any_refresh_token:
            self._refuse_other_client(token.grant)
        rotation = self.settings.refresh_rotation or ("keep" if self.realm is GROK else "rotate")
        if rotation != "rotate":
            return self._issue(token.grant, presented if rotation == "keep" else None)
        token.ended = True
        return self._issue(token.grant, self._new_refresh_token(first=False))

    def _refuse_other_client(self, grant: Grant) -> None:
        if (client_id := self._client_id()) and grant.client_id not in (None, client_id):
            raise Denied("invalid_grant", "This was issued to another client.")

    def _new_refresh_token(self, *, first: bool) -> str:
        number = self.grants.token_requests
        if self.realm is GROK:
            return "fake-grok-refresh" if first else f"fake-grok-refresh-{number}"
        return f"rt_{number}" if self.realm is CHATGPT else f"rt_{secrets.token_urlsafe(24)}"

    def _issue(self, grant: Grant, refresh_token: str | None, nonce: str | None = None) -> Answer:
        settings, realm = self.settings, self.realm
        expires_in = realm.expires_in if settings.expires_in is None else settings.expires_in
        asked = (grant.scope if realm is OIDC else None) or realm.scope
        scopes = (asked if settings.scope is None else settings.scope).split()
        scope = " ".join(name for name in scopes if name not in settings.omit_scopes)
        body = {"refresh_token": refresh_token, "expires_in": expires_in, "token_type": "Bearer", "scope": scope}
        if realm is GROK:
            fixed = settings.refresh_rotation is None or self._param("grant_type") == DEVICE_GRANT
            access = "fake-grok-access" if fixed else f"fake-grok-access-{self.grants.token_requests}"
            body["email"] = self._email
        else:
            client_id = grant.client_id or settings.issued_client_id
            account: dict[str, Any] = {tokens.OPENAI_CLAIM: tokens.OPENAI_ACCOUNT} if realm is CHATGPT else {}
            extra = account or {"client_id": client_id, "scope": scope}
            access = tokens.access_token(self._issuer, settings.subject, expires_in, settings.key_generation, extra)
            if realm is CHATGPT or "openid" in asked.split():
                claims = {"iss": self._issuer, "aud": [client_id], "sub": settings.subject, "email": self._email}
                claims |= account | ({"nonce": nonce} if nonce else {})
                body["id_token"] = tokens.id_token(claims, settings.key_generation, settings.id_token_fault)
        answer = _overridden({"access_token": access, **body}, settings.token_fields)
        if "access_token" in answer.body:
            self.grants.access_tokens.add(str(answer.body["access_token"]), Token(grant, time.time() + expires_in))
        if "refresh_token" in answer.body:
            self.grants.refresh_tokens.add(str(answer.body["refresh_token"]), Token(grant))
        return answer

    def revoke(self) -> Answer:
        _scripted_status(self.settings.revoke_status, "server_error")
        value = self._param("token") or ""
        if (refresh := self.grants.refresh_tokens.get(value)) is not None:
            refresh.grant.revoked = True
        elif (access := self.grants.access_tokens.get(value)) is not None:
            access.ended = True
        return Answer({})

    def userinfo(self) -> Answer:
        if not self.grants.admits(self.headers):
            raise Denied("invalid_token", "The access token is unknown, expired or revoked.", 401)
        return Answer({"sub": self.settings.subject, "email": self._email, "email_verified": True})

    def device(self) -> Answer:
        settings = self.settings
        _scripted_status(settings.device_status, "server_error")
        device_code = f"device_{secrets.token_urlsafe(18)}"
        grant = Grant(self.realm.name, self._client_id(), self._param("scope"))
        device = Device(grant, time.time() + settings.device_expires_in)
        if self.realm is GROK:
            user_code, links = "KOGEN-FAKE", {"verification_uri": f"{self._issuer}/device"}
        else:
            user_code, page = (
                f"{secrets.token_hex(2)}-{secrets.token_hex(2)}".upper(),
                self.base_url + VERIFICATION_PATH,
            )
            links = {"verification_uri": page, "verification_uri_complete": f"{page}?user_code={user_code}"}
        timing = {"expires_in": settings.device_expires_in, "interval": settings.device_interval}
        body = {"device_code": device_code, "user_code": user_code, **links, **timing}
        answer = _overridden(body, settings.device_fields)
        self.grants.devices.add(str(answer.body.get("device_code")), device)
        self.grants.user_codes.add(str(answer.body.get("user_code")).upper(), device)
        return answer

    def verify(self) -> Answer:
        """Where the user would type the code. `deny=1` refuses the device."""
        device = self.grants.user_codes.get((self._param("user_code") or "").upper())
        if device is None or device.decision is not None:
            raise Denied("invalid_request", "Add ?user_code= with a code that is waiting for a decision.")
        device.decision = "access_denied" if self._param("deny") else "approved"
        return Answer({"decision": device.decision})

    def _poll(self) -> Answer:
        device = self.grants.devices.get(self._param("device_code") or "")
        if device is None or device.grant.realm != self.realm.name:
            raise Denied("invalid_grant", "The device code is unknown.")
        self._refuse_other_client(device.grant)
        scripted = self.settings.device_polls[device.polls : device.polls + 1]
        device.polls += 1
        if device.decision in (None, "approved"):
            if time.time() >= device.expires_at:
                device.decision = "expired_token"
            elif scripted in (("access_denied",), ("expired_token",)):
                device.decision = scripted[0]
            elif scripted or (device.decision is None and self.settings.device_approval == "manual"):
                raise Denied(scripted[0] if scripted else "authorization_pending", "Poll again.")
            else:
                device.decision = "invalid_grant"  # for any poll after this one
                return self._issue(device.grant, self._new_refresh_token(first=True))
        raise Denied(str(device.decision), "The device code can no longer be used.")
