"""The one account of a run (§4.6): injected auth, or an owned login that is refreshed when it must be."""

import os
import time

from kogen_control.common import Json, read_object
from kogen_control.provider import chatgpt, credentials, grok
from kogen_control.provider.errors import ProviderError

REFRESH_SKEW_S = 300


class Account:
    def __init__(self, provider: str, label: str) -> None:
        self.provider = provider
        self.label = label
        self.auth_path = os.environ.get("KOGEN_AUTH_PATH") if provider == "chatgpt" else None
        self.injected = bool(self.auth_path)
        self.source = "injected" if self.injected else "owned"

    @property
    def refreshable(self) -> bool:
        return not self.injected and credentials.get(self.provider, self.label) is not None

    def credential(self, rejected: str | None = None) -> Json:
        """A credential to use now. It is refreshed when it is about to expire, or is still the `rejected` one."""
        if self.auth_path:
            return _injected(self.auth_path)
        credential = self._stored()
        if _needs_refresh(credential, rejected):
            with credentials.refresh_lock(f"{self.provider}-{self.label}"):
                credential = self._stored()  # another process may have refreshed it meanwhile
                if _needs_refresh(credential, rejected):
                    credential = (grok if self.provider == "grok" else chatgpt).refreshed(credential)
                    credentials.put(self.provider, self.label, credential)
        return credential

    def _stored(self) -> Json:
        credential = credentials.get(self.provider, self.label)
        if credential is None:
            missing = grok.NO_LOGIN if self.provider == "grok" else credentials.NO_LOGIN.format(label=self.label)
            raise ProviderError("login", missing)
        return credential


def _needs_refresh(credential: Json, rejected: str | None) -> bool:
    expiring: bool = credential.get("expires_at", 0) - time.time() <= REFRESH_SKEW_S
    return expiring or credential["access_token"] == rejected


def _injected(path: str) -> Json:
    """The file is read again for every request, and never refreshed."""
    tokens = (read_object(path) or {}).get("tokens")
    if isinstance(tokens, dict) and all(isinstance(tokens.get(key), str) for key in ("access_token", "account_id")):
        credentials.keep_secret(tokens["access_token"])
        expiry = credentials.jwt_claims(tokens["access_token"]).get("exp")
        if isinstance(expiry, int | float) and expiry > time.time():
            return tokens
    raise ProviderError("login", "Codex login is missing, invalid, or expired.")
