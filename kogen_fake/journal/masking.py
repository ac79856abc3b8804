"""Hiding credentials that the fake did not issue from everything that leaves the process.

A masked value keeps its length, so that byte offsets into a body stay true.
"""

import re
from collections.abc import Mapping
from typing import Any

from kogen_fake.oauth.grants import Grants
from kogen_fake.responses.request import unpack_headers

_SECRET_NAME = re.compile(
    r"(?:^|[-_])(?:authorization|cookie|(?<!idempotency-)(?<!cache[-_])key|apikey|token|secret|password|assertion|id_token_hint)$",
    re.IGNORECASE,
)
_SCHEME = re.compile(r"(?:Bearer|Basic|DPoP) +", re.IGNORECASE)
_PROVIDER_KEY = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:sk|xai)-[A-Za-z0-9_-]{16,}")
# In a body, such as an MCP tool's `authorization` and `headers`.
_SECRET_MEMBER = re.compile(r'("(?:authorization|(?:x-)?api[-_]?key)"\s*:\s*")([^"\\]+)(?=")', re.IGNORECASE)
_MOST_SEARCHED = 64  # each costs a pass over the body
_SHORTEST_SEARCHED = 16  # a placeholder key such as "anything" would otherwise be masked wherever the word occurs


def _hidden(secret: str) -> str:
    shown = 3 if len(secret) >= 20 and secret.isascii() else 0
    return secret[:shown] + "*" * (len(secret.encode(errors="replace")) - shown)


def without_provider_keys(text: str) -> str:
    return _PROVIDER_KEY.sub(lambda found: _hidden(found[0]), text) if "sk-" in text or "xai-" in text else text


class Mask:
    """For one request: the secrets in its headers and parameters are hidden wherever else they occur, too."""

    def __init__(self, grants: Grants, packed_headers: bytes, params: Mapping[str, Any] | None = None) -> None:
        self._grants = grants
        self._secrets: set[str] = set()
        self.headers = self._named(unpack_headers(packed_headers))
        self.params = self.value(self._named(params or {}))
        self.headers = self.value(self.headers)

    def _named(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: self._credential(value) if isinstance(value, str) and _SECRET_NAME.search(name) else value
            for name, value in fields.items()
        }

    def _credential(self, value: str) -> str:
        start = scheme.end() if (scheme := _SCHEME.match(value)) else 0
        secret = value[start:]
        if self._grants.issued(secret):
            return value
        if len(self._secrets) < _MOST_SEARCHED:
            self._secrets.add(secret)
        return value[:start] + _hidden(secret)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_SEARCHED or text in (secret, f"Bearer {secret}"):
                text = text.replace(secret, _hidden(secret))
        return without_provider_keys(text)

    def body(self, raw: bytes) -> bytes:
        text = raw.decode(errors="surrogateescape")
        text = _SECRET_MEMBER.sub(lambda found: found[1] + self._credential(found[2]), text)
        return self.text(text).encode(errors="surrogateescape")

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        return [self.value(item) for item in value] if isinstance(value, list) else value
