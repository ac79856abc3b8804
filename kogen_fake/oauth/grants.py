"""What a session's issuers have handed out: codes, device codes and tokens, and whether each is still good."""

import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from kogen_fake import limits

T = TypeVar("T")


@dataclass
class Grant:
    """One sign-in. Revoking it ends every token that came from it."""

    realm: str
    client_id: str | None
    scope: str | None = None
    revoked: bool = False


@dataclass
class Code:
    grant: Grant
    redirect_uri: str
    challenge: str | None
    nonce: str | None
    used: bool = False


@dataclass
class Device:
    grant: Grant
    expires_at: float
    polls: int = 0
    decision: str | None = None  # "approved", or the error that every later poll gets


@dataclass
class Token:
    grant: Grant
    expires_at: float = float("inf")
    ended: bool = False

    @property
    def live(self) -> bool:
        return not self.ended and not self.grant.revoked and time.time() < self.expires_at


class Recent(OrderedDict[str, T], Generic[T]):
    """Forgets the oldest entry when it is full."""

    def add(self, key: str, value: T) -> None:
        self[key] = value
        if len(self) > limits.LOG_ENTRIES:
            self.popitem(last=False)


class Grants:
    def __init__(self) -> None:
        self.codes: Recent[Code] = Recent()
        self.devices: Recent[Device] = Recent()
        self.user_codes: Recent[Device] = Recent()
        self.access_tokens: Recent[Token] = Recent()
        self.refresh_tokens: Recent[Token] = Recent()
        self.token_requests = 0

    def bearer(self, headers: Mapping[str, str]) -> Token | None:
        """The live access token that a request presents."""
        scheme, _, value = headers.get("authorization", "").partition(" ")
        token = self.access_tokens.get(value.strip()) if scheme.lower() == "bearer" else None
        return token if token is not None and token.live else None

    def admits(self, headers: Mapping[str, str]) -> bool:
        return self.bearer(headers) is not None

    def issued(self, value: str) -> bool:
        return any(value in held for held in (self.access_tokens, self.refresh_tokens, self.codes, self.devices))
