"""The credential store, the profiles beside it and the refresh lock (§4.6, §2.7). Secrets are 0600 files."""

import base64
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kogen_control.common import (
    Failure,
    Json,
    compact,
    kogen_home,
    new_id,
    now_ms,
    parse_object,
    read,
    read_object,
    remove,
    scaled,
    write,
)

NO_LOGIN = "Selected account {label} has no saved login; run kogen provider login <provider> to sign in"
LOCK_STALE_MS, LOCK_WAIT_MS, LOCK_POLL_S = 60_000, 90_000, 0.025

_secrets: set[bytes] = set()


def keep_secret(*tokens: object) -> None:
    _secrets.update(token.encode() for token in tokens if isinstance(token, str) and len(token) >= 8)


def redact(data: bytes) -> bytes:
    """Take out every token that this process has handled."""
    for secret in list(_secrets):
        data = data.replace(secret, b"[REDACTED]")
    return data


def _path(provider: str, label: str) -> str:
    return f"{kogen_home()}/credentials/{provider}-{label}.json"


def get(provider: str, label: str) -> Json | None:
    credential = read_object(_path(provider, label)) or {}
    keep_secret(*(credential.get(key) for key in ("access_token", "refresh_token", "id_token")))
    return credential if isinstance(credential.get("access_token"), str) else None


def put(provider: str, label: str, credential: Json, **profile_fields: object) -> None:
    os.makedirs(f"{kogen_home()}/credentials", 0o700, exist_ok=True)
    write(_path(provider, label), compact(credential), 0o600)
    public = {"email": credential.get("email"), "expires_at": credential["expires_at"], "signed_in": True}
    _update_profile(provider, label, public | profile_fields)


def forget(provider: str, label: str, **profile_fields: object) -> None:
    remove(_path(provider, label))
    if profile(provider, label):
        _update_profile(provider, label, {"signed_in": False, **profile_fields})


def profiles() -> Json:
    return read_object(f"{kogen_home()}/profiles.json") or {}


def profile(provider: str, label: str) -> Json:
    return dict(profiles().get(provider, {}).get(label, {}))


def _update_profile(provider: str, label: str, fields: Json) -> None:
    everything = profiles()
    everything.setdefault(provider, {}).setdefault(label, {}).update(fields)
    write(f"{kogen_home()}/profiles.json", compact(everything), 0o600)


def with_tokens(credential: Json, answer: Json) -> Json:
    """A credential updated from a token response. What the response leaves out is kept."""
    tokens = {key: answer[key] for key in ("access_token", "refresh_token", "id_token") if answer.get(key)}
    keep_secret(*tokens.values())
    lifetime = answer.get("expires_in")
    expires_at = int(time.time() + (lifetime if isinstance(lifetime, int | float) else 3600))
    scopes = str(answer.get("scope") or "").split() or credential.get("scopes", [])
    return credential | tokens | {"expires_at": expires_at, "scopes": scopes}


def jwt_claims(token: str) -> Json:
    """A JWT's claims, without a look at its signature."""
    with suppress(ValueError, IndexError):
        return parse_object(base64.urlsafe_b64decode(token.split(".")[1] + "==")) or {}
    return {}


@contextmanager
def refresh_lock(name: str) -> Iterator[None]:
    folder = f"{kogen_home()}/locks/{name}.lock"
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    deadline = time.monotonic() + scaled(LOCK_WAIT_MS)
    while True:
        with suppress(FileExistsError):
            os.mkdir(folder)
            break
        if _is_stale(folder):
            remove(folder)
        elif time.monotonic() > deadline:
            raise Failure("provider/timeout", "Timed out waiting for another process to refresh the login.")
        else:
            time.sleep(LOCK_POLL_S)
    owner = f"{os.getpid()} {now_ms()} {new_id()}".encode()
    write(f"{folder}/owner", owner)
    try:
        yield
    finally:
        if read(f"{folder}/owner") == owner:
            remove(folder)


def _is_stale(folder: str) -> bool:
    """By the owner's time, or by the folder's while the owner file is still empty."""
    stamp = b"".join((read(f"{folder}/owner") or b"").split()[1:2])
    with suppress(OSError):
        taken = int(stamp) / 1000 if stamp.isdigit() else os.path.getmtime(folder)
        return time.time() - taken > scaled(LOCK_STALE_MS)
    return False
