"""Seeded, well-formed nonsense through HTTP: settings, scripts and requests that get past the first check."""

import json
import random
from contextlib import suppress
from typing import get_args

import aiohttp

from kogen_fake import Settings, Step
from kogen_fake.oauth.realms import ROUTES
from kogen_fake.script.steps import Expect, Fault, Reply
from kogen_fake.settings import DevicePoll, IdTokenFault

KEYS = ["type", "role", "content", "text", "name", "id", "call_id", "output", "arguments", "summary", "tools", "raw"]
KEYS += ["status", "body", "headers", "access_token", "refresh_token", "device_code", "location", "error", "$each"]
WORDS = ["", "%s %(n)d", "é\u202e\n", "user", "developer", "message", "reasoning", "function_call", "additional_tools"]
WORDS += ["function_call_output", "output_text", "~.*", "$any", "resp_1", "s1", "crlf", "utf8", "always", "grok"]
SCALARS = [None, True, False, -1, 0, 1, 3, 204, 302, 304, 401, 0.5, 2**63, 1e300, *WORDS]
CHOICES = [*get_args(Fault), *get_args(IdTokenFault), *get_args(DevicePoll), "minimal", "full", "omit", "state"]
CHOICES = [choice for choice in CHOICES if choice not in ("stall", "failed_left_open", "reset")]  # they take time
FIELDS = ["model", "input", "input", "instructions", "tools", "tool_choice", "reasoning", "previous_response_id"]
VERIFIER, CHALLENGE = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk", "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"
GRANTS = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"]


def value(rng, depth=3):
    kind = rng.random()
    if depth and kind < 0.25:
        return [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if depth and kind < 0.5:
        return members(rng, KEYS, rng.randrange(4), depth - 1)
    return rng.choice(CHOICES if kind > 0.9 else SCALARS)


def members(rng, names, count, depth=3):
    return {rng.choice(names): value(rng, depth) for _ in range(count)}


async def can_be_shown(fake, *paths):
    for path in paths:
        reply = await fake.get(f"/_fake/{path}")
        assert reply.status == 200 and reply.json is not None, path


async def test_scripts_and_requests(serve, seed=1):
    fake, rng, answered = await serve(time_scale=0), random.Random(seed), 0
    for _ in range(600):
        step = members(rng, [name for name in Step.__struct_fields__ if name != "split_gap_ms"], rng.randrange(2))
        step.setdefault("reply", members(rng, [*Reply.__struct_fields__, "items", "sse"], 1))
        step.setdefault("expect", members(rng, Expect.__struct_fields__, rng.randrange(2)))
        loaded = await fake.post(rng.choice(["/_fake/script", "/_fake/append"]), json=[step])
        assert loaded.status in (200, 400, 403), step
        if loaded.status == 200:
            fake.session.configure({"stream": rng.choice(["minimal", "full", "full"])})
            body = {"stream": rng.random() < 0.7, **members(rng, FIELDS, rng.randrange(4))}
            count = fake.session.journal.total
            with suppress(aiohttp.ClientPayloadError):  # the step cuts its reply short
                await fake.post("/v1/responses", json=body)
            answered += fake.session.requests()[count]["step"] is not None
            await can_be_shown(fake, f"requests/{count}", "script")
    await can_be_shown(fake, "requests", "requests?view=summary")
    assert answered > 20


async def test_settings_and_oauth(serve, seed=1):
    fake, rng, issued = await serve(), random.Random(seed), 0
    names = [name for name in Settings.__struct_fields__ if name != "key_generation"]  # each makes an RSA key
    known = {"client_id": "c", "redirect_uri": "app://back", "response_type": "code", "code_verifier": VERIFIER}
    known |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256"}
    for turn in range(500):
        if turn % 40 == 0:
            fake.session.settings = Settings()
        assert (await fake.post("/_fake/config", json=members(rng, names, 1))).status in (200, 400)
        method, path = rng.choice([*ROUTES, *[route for route in ROUTES if "token" in route[1]] * 2])
        params = {**known, "grant_type": rng.choice(GRANTS)}
        params |= members(rng, [*params, "scope", "nonce", "state", "token"], rng.randrange(2), 1)
        reply = await fake.call(method, path, data=json.dumps(params))
        record = fake.session.oauth_requests()[-1]
        assert (record["index"], record["status"]) == (turn, reply.status)
        answer = record["response"]
        known |= {name: answer[name] for name in ("refresh_token", "device_code", "user_code") if name in answer}
        known["code"] = next(reversed(fake.session.grants.codes), "")
        issued += "access_token" in answer
    await can_be_shown(fake, "oauth", "config")
    assert issued > 20
