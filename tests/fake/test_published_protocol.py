"""Scripts and inspection clients that were written for the published protocol, against the command, in both streams."""

import base64
import json
import socket
import time

import pytest

SCRIPT = [
    {
        "id": "work",
        "expect": {"role": "builder", "turn": 1, "fresh": True, "tools": ["shell", "finish"], "effort": "max"},
        "reply": {"text": "On it.", "calls": [{"name": "shell", "arguments": {"cmd": "ls", "n": [1, 2]}}]},
        "pad_events": 2,
    },
    {
        "expect": {"turn": 2, "last_output_contains": "exit 0", "after": "work"},
        "reply": {"text": "Done."},
        "usage": None,
    },
    {"id": "spare", "optional": True, "expect": {"role": "auditor"}},
]
FIRST = {
    "model": "luna",
    "stream": True,
    "reasoning": {"effort": "max"},
    "tools": [{"name": "shell"}],
    "input": [
        {"type": "additional_tools", "tools": [{"name": "finish"}]},
        {"role": "developer", "content": [{"type": "input_text", "text": "You are Kogen's builder."}]},
        {"role": "user", "content": "Grüße"},
    ],
}
SECOND = {**FIRST, "input": [*FIRST["input"], {"type": "function_call_output", "call_id": "c", "output": "exit 0"}]}
USAGE = {
    "input_tokens": 120,
    "input_tokens_details": {"cached_tokens": 20},
    "output_tokens": 30,
    "output_tokens_details": {"reasoning_tokens": 10},
    "total_tokens": 150,
}
ITEMS = [
    {
        "type": "message",
        "id": "msg_work",
        "status": "completed",
        "role": "assistant",
        "content": [{"type": "output_text", "text": "On it.", "annotations": []}],
    },
    {
        "type": "function_call",
        "id": "fc_work_0",
        "status": "completed",
        "call_id": "call_work_0",
        "name": "shell",
        "arguments": '{"cmd": "ls", "n": [1, 2]}',
    },
]


@pytest.fixture(params=[(), ("--stream", "minimal")], ids=["default", "minimal"])
def flags(request):
    return request.param


def chunks(fake, body):
    """The reply's head, the chunks of its body, and whether the closing chunk came."""
    data = json.dumps(body).encode()
    with socket.create_connection(("127.0.0.1", fake.port), 60) as connection, connection.makefile("rb") as reader:
        connection.sendall(b"POST /x/responses HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%b" % (len(data), data))
        head, found = b"".join(iter(reader.readline, b"\r\n")).lower(), []
        while size := int((line := reader.readline()) or b"0", 16):
            found.append(reader.read(size + 2)[:-2])
    return head, found, line == b"0\r\n"


def events(frames):
    found = []
    for frame in b"".join(frames).split(b"\n\n")[:-1]:
        name, data = frame.split(b"\n")
        found.append(json.loads(data.removeprefix(b"data: ")))
        assert name.decode() == f"event: {found[-1]['type']}"
    return found


def test_a_conversation_and_its_records(standalone, flags):
    fake = standalone(*flags)
    lines = "\n".join(map(json.dumps, SCRIPT)).encode()
    assert fake.post("/_fake/script", lines, {"Content-Type": "application/x-www-form-urlencoded"}).json == {"ok": True}
    assert fake.get("/_fake/remaining").json == ["work", "s2"]

    head, frames, closed = chunks(fake, FIRST)
    assert closed and b"content-type: text/event-stream\r\n" in head and b"transfer-encoding: chunked\r\n" in head
    *before, last = events(frames)
    done = [(event["output_index"], event["item"]) for event in before if event["type"] == "response.output_item.done"]
    assert (done, last["type"], last["response"]["id"]) == (list(enumerate(ITEMS)), "response.completed", "resp_1")
    if flags:
        assert [len(events([frame])) for frame in frames] == [1] * 5
        assert [event["type"] for event in before[:2]] == ["response.in_progress"] * 2
        response = {"id": "resp_1", "object": "response", "status": "completed", "model": None, "output": []}
        assert last == {"type": "response.completed", "response": {**response, "usage": USAGE}}

    raw = json.dumps(SECOND, indent=1, ensure_ascii=False).encode()
    assert "usage" not in fake.post("/v1/responses", raw, {"Thread-Id": "t"}).events[-1]["response"]
    for body in (raw, b"not JSON"):
        refused = fake.post("/v1/responses", body)
        assert (refused.status, refused.json["error"]["message"]) == (400, "scripted_mismatch")

    records = fake.get("/_fake/requests").json
    assert [[record[key] for key in ("index", "step", "role", "turn", "fresh", "tools")] for record in records] == [
        [0, "work", "builder", 1, True, ["finish", "shell"]],
        [1, "s2", "builder", 2, False, ["finish", "shell"]],
        [2, None, "builder", 2, False, ["finish", "shell"]],
        [3, None, "unknown", None, False, []],
    ]
    assert [record.get("fixture_usage", "none") for record in records] == [
        last["response"]["usage"],
        None,
        "none",
        "none",
    ]
    assert (records[1]["headers"]["thread-id"], base64.b64decode(records[1]["body_raw_b64"])) == ("t", raw)
    assert (records[1]["body"], records[3]["body"]) == (SECOND, {"_unparseable": "not JSON"})

    assert fake.post("/_fake/reset").json == {"ok": True}
    assert [fake.get(f"/_fake/{name}").json for name in ("requests", "oauth", "remaining")] == [[], [], []]
    assert fake.post("/_fake/append", [{}]).json == {"ok": True}
    assert fake.post("/responses", FIRST).events[-1]["response"]["id"] == "resp_1"
    for method, path in [("GET", "/"), ("GET", "/v1/responses"), ("GET", "/_fake/reset"), ("POST", "/_fake/nothing")]:
        assert fake.call(method, path)[::2] == (404, b'{"error":{"message":"not_found"}}')


def test_raw_replies_and_cuts(standalone, flags):
    fake = standalone(*flags)
    sse = [": 100%\r\n", {"raw": "data: é"}, {"raw_b64": "/wo="}, {"n": 1}]
    fake.post(
        "/_fake/script",
        [
            {"reply": {"sse": sse, "status": 202, "headers": {"X-Mine": "1"}}},
            {"reply": {"http": {"status": 429, "body": "slow down", "headers": {"Retry-After": 3}}}},
            {"reply": {"http": {"body": {"error": {}}}}},
            {"reply": {"text": "a"}, "omit_completed": True},
            {"reply": {"text": "a"}, "drop_after_events": 1},
            {"reply": {"text": "a"}, "completed_output": [{"n": 1}], "usage": {"odd": 1}},
        ],
    )
    head, frames, closed = chunks(fake, FIRST)
    assert closed and head.startswith(b"http/1.1 202") and b"x-mine: 1\r\n" in head
    assert b"".join(frames) == b': 100%\r\ndata: \xc3\xa9\xff\nevent: message\ndata: {"n":1}\n\n'
    status, headers, body = fake.post("/responses", FIRST)
    assert (status, headers["Retry-After"], headers["Content-Type"], body) == (
        429,
        "3",
        "application/json",
        b"slow down",
    )
    assert fake.post("/responses", FIRST)[::2] == (500, b'{"error":{}}')
    for closes in (True, False):
        _, frames, closed = chunks(fake, FIRST)
        assert (events(frames)[-1]["type"], closed) == ("response.output_item.done", closes)
    response = fake.post("/responses", FIRST).events[-1]["response"]
    assert (response["id"], response["output"], response["usage"]) == ("resp_4", [{"n": 1}], {"odd": 1})
    assert [record["fixture_usage"] for record in fake.get("/_fake/requests").json] == [*[None] * 5, {"odd": 1}]


def test_delays_and_side_effects(standalone, flags, tmp_path):
    fake = standalone(*flags, "--time-scale", "0.001", "--allow-side-effects")
    delays = [{name: 50_000, "reply": {"text": "a"}} for name in ("first_byte_ms", "chunk_gap_ms", "tail_ms")]
    fake.post("/_fake/script", [*delays, {"side_effect_sh": "sleep 0.2; touch ran", "side_effect_keepalive": True}])
    for _ in delays:
        start = time.monotonic()
        assert chunks(fake, FIRST)[2]
        assert time.monotonic() - start >= 0.049
    assert chunks(fake, FIRST)[1][0].startswith(b":")
    assert (tmp_path / "ran").exists()


def test_a_step_may_wait_for_one_that_is_appended_later(standalone):
    fake = standalone()
    assert fake.post("/_fake/script", [{"id": "second", "expect": {"after": "first"}}]).status == 200
    [miss] = fake.post("/responses", FIRST).json["error"]["conditions"]
    assert miss == {"condition": "after", "expected": "first", "observed": "no step has this id"}
    fake.post("/_fake/append", [{"id": "first"}])
    assert [fake.post("/responses", FIRST).status for _ in range(2)] == [200, 200]
    assert [record["step"] for record in fake.get("/_fake/requests").json] == [None, "first", "second"]
