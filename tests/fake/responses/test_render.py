import base64
import json

import pytest

CALL = {"name": "shell", "arguments": {"cmd": "ls", "n": 1}}
TEXT_EVENTS = ["content_part.added", "output_text.delta", "output_text.done", "content_part.done"]


async def test_the_minimal_stream_is_the_published_one(serve):
    fake = await serve([{"id": "a", "pad_events": 1, "reply": {"text": "100%", "calls": [CALL]}}], stream="minimal")
    async with fake.http.post(f"{fake.server.url}/any/prefix/responses?x=1", json={}) as response:
        chunks = [chunk async for chunk, _ in response.content.iter_chunks() if chunk]
    assert (response.headers["Content-Type"], response.headers["Transfer-Encoding"]) == ("text/event-stream", "chunked")
    events = [json.loads(chunk.partition(b"data: ")[2]) for chunk in chunks]
    assert all(
        chunk.startswith(f"event: {event['type']}\n".encode()) for chunk, event in zip(chunks, events, strict=True)
    )
    message = {"type": "message", "id": "msg_a", "status": "completed", "role": "assistant"}
    message["content"] = [{"type": "output_text", "text": "100%", "annotations": []}]
    call = {"type": "function_call", "id": "fc_a_0", "status": "completed", "call_id": "call_a_0", "name": "shell"}
    call["arguments"] = '{"cmd": "ls", "n": 1}'
    usage = {"input_tokens": 120, "input_tokens_details": {"cached_tokens": 20}, "total_tokens": 150}
    usage |= {"output_tokens": 30, "output_tokens_details": {"reasoning_tokens": 10}}
    completed = {"id": "resp_1", "object": "response", "status": "completed", "model": None, "output": []}
    assert events[0]["type"] == "response.in_progress"
    assert events[1:] == [
        {"type": "response.output_item.done", "output_index": 0, "item": message},
        {"type": "response.output_item.done", "output_index": 1, "item": call},
        {"type": "response.completed", "response": {**completed, "usage": usage}},
    ]
    assert fake.session.requests()[0]["fixture_usage"] == usage


async def test_the_full_stream(serve):
    reply = {"reasoning": "why", "text": "é" * 5, "refusal": "no", "calls": [CALL, {"name": "patch", "input": "+"}]}
    fake = await serve([{"reply": reply, "delta_chars": 2}])
    answer = await fake.ask(model='a "model"')
    events, response = answer.events, answer.events[-1]["response"]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert answer.types[:3] == ["created", "in_progress", "output_item.added"]
    deltas = {}
    for event in events:
        if "delta" in event:
            deltas[event["type"]] = deltas.get(event["type"], "") + event["delta"]
    assert list(deltas.values()) == ["why", "ééééé", "no", '{"cmd": "ls", "n": 1}', "+"]
    assert response["output"] == [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert response["model"] == 'a "model"'
    assert response["output"][0]["encrypted_content"]


async def test_a_request_that_asks_for_no_stream_gets_json(serve):
    reply = await (await serve([{"reply": {"text": "hi"}}])).ask(stream=None)
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.json["output"][0]["content"][0]["text"] == "hi"


@pytest.mark.parametrize(("stream", "second"), [("minimal", "call_s1_0"), ("full", "call_s1_0_r2")])
async def test_ids_of_a_repeated_step(serve, stream, second):
    fake = await serve([{"repeat": 2, "reply": {"calls": [CALL]}}], stream=stream)
    assert [(await fake.ask()).events[-2]["item"]["call_id"] for _ in range(2)] == ["call_s1_0", second]


async def test_a_scripts_own_items_are_completed_only_in_the_full_stream(serve):
    item = {"type": "message", "content": [{"type": "output_text", "text": "hi"}]}
    fake = await serve([{"repeat": 2, "reply": {"items": [item]}}], stream="minimal")
    assert (await fake.ask()).events[0]["item"] == item
    fake.session.configure({"stream": "full"})
    reply = await fake.ask()
    assert reply.types[3:7] == TEXT_EVENTS
    assert {"id", "status", "role"} <= reply.events[-2]["item"].keys()


@pytest.mark.parametrize("stream", ["minimal", "full"])
async def test_usage_output_and_completion_can_be_scripted(serve, stream):
    steps = [{"usage": None}, {"usage": {"odd": 1}, "completed_output": [{"id": "x"}]}, {"omit_completed": True}]
    fake = await serve(steps, stream=stream)
    first, second, third = [await fake.ask() for _ in steps]
    assert "usage" not in first.events[-1]["response"]
    assert second.events[-1]["response"]["output"] == [{"id": "x"}]
    assert "completed" not in third.types
    assert [record["fixture_usage"] for record in fake.session.requests()] == [None, {"odd": 1}, None]


async def test_raw_frames_and_http_replies(serve):
    done = {"type": "response.completed", "response": {"usage": {"input_tokens": 3}}}
    frames = ["a%s", {"raw": "b"}, {"raw_b64": base64.b64encode(b"\xff\n").decode()}, {"n": 1}, done]
    fake = await serve(
        [
            {"reply": {"http": {"body": {"a": 1}, "headers": {"retry-after": 30}}}},
            {"reply": {"http": {"status": 403, "body": "<p>", "headers": {"content-type": "text/html"}}}},
            {"reply": {"sse": frames, "status": 201, "headers": {"x-a": "b"}}},
            {},
        ]
    )
    error, page, raw, plain = [await fake.ask() for _ in range(4)]
    assert (error.status, error.json, error.headers["Retry-After"]) == (500, {"a": 1}, "30")
    assert (page.status, page.body, page.headers.getall("Content-Type")) == (403, b"<p>", ["text/html"])
    assert (raw.status, raw.headers["x-a"]) == (201, "b")
    assert raw.body.startswith(b'a%sb\xff\nevent: message\ndata: {"n":1}\n\nevent: response.completed\n')
    assert plain.events[-1]["response"]["id"] == "resp_2"
    assert [record["fixture_usage"] for record in fake.session.requests()[:3]] == [None, None, {"input_tokens": 3}]


async def test_padding_makes_a_body_over_16_mb(serve):
    reply = await (await serve([{"pad_bytes": 17_000_000, "reply": {"text": "hi"}}], stream="minimal")).ask()
    assert 17_000_000 < len(reply.body) < 17_001_000
    assert reply.types == ["output_item.done", "completed"]
