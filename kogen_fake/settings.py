"""A session's settings: a case's `fake_config`, or the body of `POST /_fake/config`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from kogen_fake.validation import convert

Status = Annotated[int, msgspec.Meta(ge=200, le=599)]
StreamStyle = Literal["minimal", "full"]
IdTokenFault = Literal[
    "signature", "issuer", "audience", "nonce", "expiry", "subject", "unsigned", "unknown_key", "missing"
]
DevicePoll = Literal["authorization_pending", "slow_down", "access_denied", "expired_token"]


class Settings(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    """How a session answers, apart from its script."""

    stream: StreamStyle = "minimal"
    models: tuple[str, ...] = ("fake-model",)
    require_token: bool = False

    provider: Literal["chatgpt", "grok"] = "chatgpt"
    subject: str = "user-kogen-test"
    email: str | None = None  # None: the provider's own default, as for the next two
    expires_in: Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31)] | None = None
    scope: str | None = None
    issued_client_id: str = "app_kogen_conformance"
    key_generation: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0

    refresh_rotation: Literal["rotate", "keep", "omit"] | None = None
    accept_any_refresh_token: bool = False

    device_polls: tuple[DevicePoll, ...] = ()
    device_approval: Literal["auto", "manual"] = "auto"
    device_interval: Annotated[int, msgspec.Meta(ge=0, le=2**31)] | None = 1
    device_expires_in: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 600

    id_token_fault: IdTokenFault | None = None
    callback_fault: Literal["state", "denied", "missing_code"] | None = None
    omit_scopes: tuple[str, ...] = ()
    discovery_status: Status = 200
    device_status: Status = 200
    token_status: Status = 200
    refresh_status: Status = 200
    revoke_status: Status = 200
    discovery_fields: dict[str, Any] = {}
    device_fields: dict[str, Any] = {}
    token_fields: dict[str, Any] = {}

    def merged(self, changes: Mapping[str, Any]) -> "Settings":
        return convert({**msgspec.to_builtins(self), **changes}, Settings, "config")
