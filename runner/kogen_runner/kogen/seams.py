"""The test seams through which a Kogen reaches the fake and nothing else (§4.1, §4.6)."""

from functools import cache
from pathlib import Path

import orjson

import kogen_fake
from kogen_runner.suite.case import Case
from kogen_runner.world.folders import write_file

ACCOUNT_ID = "acct_kogen_test"
FAKE_PROFILES = ("shape", "build", "ladder", "provider")
"""The profiles whose cases have a fake unless they say otherwise."""


def environment(case: Case, url: str, auth_path: Path, time_scale: float) -> dict[str, str]:
    env = {
        "KOGEN_TIME_SCALE": f"{time_scale:.12f}".rstrip("0").rstrip("."),
        "KOGEN_CREDENTIAL_STORE": "file",
        "KOGEN_PROVIDER_URL": f"{url}/v1/responses",
        "KOGEN_AUTH_URL": url,
    }
    if case.auth == "injected":
        env["KOGEN_AUTH_PATH"] = str(auth_path)
    if case.sandbox_unavailable:
        env["KOGEN_SANDBOX"] = "unavailable"
    return env


@cache
def _token(expired: bool) -> str:
    return kogen_fake.injected_token(expires_in=-3600 if expired else 86400)


def write_auth(path: Path, expired: bool) -> None:
    write_file(path, orjson.dumps({"tokens": {"access_token": _token(expired), "account_id": ACCOUNT_ID}}), 0o600)
