"""The inspector page in Chromium. Screenshots, light and dark, are left in the test's temporary folder."""

import json
import shutil
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

KEY = "sk-proj-0123456789abcdefghijklmnop"
SHELL = {"name": "shell", "arguments": {"cmd": "make test"}}
SCRIPT = [
    {"id": "run-tests", "expect": {"turn": 1}, "reply": {"calls": [SHELL]}},
    {"id": "read-log", "expect": {"turn": 2}, "reply": {"text": "One test fails: the greeting lacks a name."}},
    {"id": "fix", "expect": {"turn": 3}, "reply": {"text": "Fixed."}},
    {"id": "review", "expect": {"last_user_contains": "Review the change"}, "reply": {"text": "Looks right."}},
]


def converse(fake):
    items = [
        {"role": "user", "content": "Make the failing test pass."},
        {"type": "function_call", "call_id": "call_1", "name": "shell", "arguments": '{"cmd": "make test"}'},
        {"type": "function_call_output", "call_id": "call_1", "output": "FAIL test_greeting\nexit 1"},
        {"role": "assistant", "content": "One test fails: the greeting lacks a name."},
        {"role": "user", "content": "Go ahead."},
    ]
    for count, time in [(1, "09:41"), (3, "09:41"), (5, "09:42")]:
        instructions = f"You are Kogen's builder. The time is {time}. Keep changes small."
        body = json.dumps({"model": "m", "stream": True, "instructions": instructions, "input": items[:count]})
        urlopen(Request(f"{fake.base_url}/responses", body.encode(), {"Authorization": f"Bearer {KEY}"})).read()
    urlopen(f"{fake.url}/oidc/token", b"grant_type=refresh_token&refresh_token=any&client_id=app").read()


@pytest.mark.kogen_fake(SCRIPT, allow_unmatched=True, token="the-token", config={"accept_any_refresh_token": True})
def test_debugging_a_client_in_the_page(kogen_fake, offline, run_client, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    offline(chromium, "Chromium is missing: run scripts/install-clients")
    converse(kogen_fake)

    seen = run_client(Path(__file__).with_name("drive_inspector.mjs"), kogen_fake.url, chromium, tmp_path)

    assert (seen["errors"], seen["foreign"], seen["images"]) == ([], [], 0)
    assert "breaks at instructions, byte 41" in seen["broken"]
    assert "3 items unchanged" in seen["broken"]
    assert "Bearer sk-***" in seen["opened"]
    assert KEY not in seen["opened"]
    assert '"instructions": "You are' in seen["opened"]
    assert "Nearest step: review" in seen["unmatched"]
    assert '<img src=x onerror="alert(1)"> is only text' in seen["unmatched"]
    assert seen["list"].count("Conversation from") == 2
    assert seen["copied"]["expect"]["last_user_contains"].startswith("<img")
    assert seen["resent"] == 200
    assert "review" in seen["remaining"]
    assert '"sub": "user-kogen-test"' in seen["oauth"]
    assert seen["light"] != seen["dark"]
    assert seen["address"] == f"{kogen_fake.url}/_fake/"
    assert kogen_fake.requests() == []
