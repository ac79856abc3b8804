"""Signed tokens, right or wrong on request."""

import secrets
import time
from typing import Any

import jwt

from kogen_fake.oauth.keys import key_id, private_key
from kogen_fake.settings import IdTokenFault, Settings

OPENAI_ISSUER = "https://auth.openai.com"
OPENAI_CLAIM = "https://api.openai.com/auth"
OPENAI_ACCOUNT = {"chatgpt_account_id": "acct_kogen_test", "chatgpt_plan_type": "plus"}


def sign(claims: dict[str, Any], generation: int, kid: str | None = None) -> str:
    return jwt.encode(claims, private_key(generation), "RS256", {"kid": kid or key_id(generation)})


def access_token(issuer: str, subject: str, expires_in: int, generation: int, extra: dict[str, Any]) -> str:
    now = int(time.time())
    claims = {"iss": issuer, "sub": subject, "iat": now, "exp": now + expires_in, "jti": secrets.token_hex(12)}
    return sign({**claims, **extra}, generation)


def injected_token(*, expires_in: int) -> str:
    """The JWT of an injected `auth.json`. The first call in a process makes an RSA key, which takes a while."""
    return access_token(OPENAI_ISSUER, Settings().subject, expires_in, 0, {OPENAI_CLAIM: OPENAI_ACCOUNT})


def id_token(claims: dict[str, Any], generation: int, fault: IdTokenFault | None) -> str | None:
    now = int(time.time())
    wrong_claims: dict[IdTokenFault | None, dict[str, Any]] = {
        "issuer": {"iss": "https://wrong-issuer.invalid"},
        "audience": {"aud": ["another-client"]},
        "nonce": {"nonce": "another-nonce"},
        "expiry": {"iat": now - 7200, "exp": now - 3600},
        "subject": {"sub": ""},
    }
    claims = {**claims, "iat": now, "exp": now + 3600, **wrong_claims.get(fault, {})}
    if fault == "missing":
        return None
    if fault == "unsigned":
        return jwt.encode(claims, "", "none", {"kid": key_id(generation)})
    token = sign(claims, generation, "unpublished-key" if fault == "unknown_key" else None)
    if fault == "signature":  # well formed, but made for other claims
        return f"{token.rpartition('.')[0]}.{sign({}, generation).rpartition('.')[2]}"
    return token
