"""The stated limits, against a process whose memory and CPU time are capped. CPU time does not depend on load."""

import gzip
import resource
import sys

import pytest

from kogen_fake import limits
from kogen_fake.limits import MIB

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps another process")
RESPONSES, SCRIPT = "/v1/responses", "/_fake/script"
STREAM = {"input": "hello", "stream": True}


@pytest.fixture
def fake(standalone):
    fake = standalone()
    resource.prlimit(fake.process.pid, resource.RLIMIT_DATA, (500 * MIB,) * 2)
    resource.prlimit(fake.process.pid, resource.RLIMIT_CPU, (20, 20))
    return fake


def test_a_request_past_a_limit_is_refused_and_recorded(fake):
    fake.post(SCRIPT, [{"repeat": "always"}])
    packed = gzip.compress(b" " * 16 * MIB, 1) * 64
    refused = [
        (b" " * (limits.BODY_BYTES + 1), {}, 413, b"64 MiB"),
        (packed, {"Content-Encoding": "gzip"}, 413, b"64 MiB"),
        (b"[" + b"[]," * 10 * MIB + b"0]", {}, 413, b"commas and brackets"),
        ({"input": [0] * (limits.REQUEST_ITEMS + 1)}, {}, 413, b"100000 items"),
        (b"[" * MIB, {}, 400, b"250 levels"),
    ]
    for body, headers, status, cause in refused:
        reply = fake.post(RESPONSES, body, headers)
        assert (reply.status, cause in reply.body) == (status, True)
    assert fake.get("/_fake/status").json["unmatched"] == len(refused)
    assert fake.post(RESPONSES, {"input": [0] * limits.REQUEST_ITEMS}).status == 200
    assert fake.post(RESPONSES, STREAM, {"Long": "x" * 60_000}).status == 200
    assert fake.post("/oidc/token", b"x" * (limits.FORM_BYTES + 1)).status == 413
    assert b"8192 characters" in fake.post("/oidc/token", {"code": "x" * 8193}).body


def test_a_script_past_a_limit_is_refused(fake):
    long_id = "i" * (limits.NAME_CHARS + 1)
    for script, cause in [
        (b" " * (limits.SCRIPT_BYTES + 1), b"16 MiB"),
        (b"{}\n" * 5 * MIB, b"100000 steps"),
        ([{}] * (limits.SCRIPT_STEPS + 1), b"100000 steps"),
        ([{"id": long_id}], b"1024"),
        ([{"reply": {"items": [{"id": long_id}]}}], b"1024"),
        ([{"reply": {"items": [{"content": [0] * limits.REPLY_PARTS}]}}], b"10000 items and parts"),
        ([{"reply": {"sse": [""] * (limits.SSE_FRAMES + 1)}}], b"100000"),
    ]:
        reply = fake.post(SCRIPT, script)
        assert (reply.status in (400, 413), cause in reply.body) == (True, True)
    assert fake.post("/_fake/sessions", {"role_markers": {str(n): "m" for n in range(limits.ROLES + 1)}}).status == 400


def test_a_small_script_or_request_does_not_multiply_into_a_huge_reply(fake):
    calls = [{"name": "f", "arguments": "x" * 5000}] * 500
    fake.post(SCRIPT, [{"delta_chars": 1, "reply": {"calls": calls}}, {"pad_events": 10_000}])
    deltas = [event["delta"] for event in fake.post(RESPONSES, STREAM).events if "delta" in event]
    assert len(deltas) < 2 * limits.REPLY_DELTAS and len("".join(deltas)) == 5000 * 500
    assert fake.post(RESPONSES, {**STREAM, "model": "m" * MIB}).events[-1]["response"]["model"] == "fake-model"


@pytest.mark.parametrize(
    "expect",
    [
        {"body": {"input": "~(a+)+b"}},
        {"model": "another", "headers": {"x-text": "~(a|a)*b"}},  # tried only to explain the mismatch
    ],
)
def test_a_runaway_regex_ends_as_a_mismatch(fake, expect):
    fake.post(SCRIPT, [{"id": "greedy", "expect": expect}])
    error = fake.post(RESPONSES, {"input": "a" * 80}, {"X-Text": "a" * 80}).json["error"]
    assert (error["message"], error["nearest"]) == ("scripted_mismatch", "greedy")
    assert [miss["condition"] for miss in error["conditions"]] == ["time"]
    assert fake.post(RESPONSES, {"model": "another", "input": "aab"}, {"X-Text": "aab"}).status == 200
