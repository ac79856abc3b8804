import pytest

REPLY = {"text": "hi", "calls": [{"name": "shell", "arguments": {"cmd": "ls"}}]}


@pytest.fixture
def faulty(serve):
    async def ask(fault, stream=True, **keys):
        return await (await serve([{"reply": REPLY, "fault": fault, **keys}])).ask(stream=stream)

    return ask


async def test_keepalive_event(faulty):
    events = (await faulty("keepalive_event")).events
    assert events[-2] == {"type": "keepalive", "sequence_number": len(events) - 2}


async def test_null_output(faulty):
    reply = await faulty("null_output")
    assert (reply.types.count("output_item.done"), reply.events[-1]["response"]["output"]) == (2, None)


async def test_error_event(faulty):
    reply = await faulty("error_event")
    assert (reply.status, reply.types[-1], reply.events[-1]["error"]["code"]) == (200, "error", None)
    assert (await faulty("error_event", stream=False)).status == 500


async def test_incomplete(faulty):
    reply = await faulty("incomplete")
    assert reply.types[-1] == "incomplete"
    assert reply.events[-1]["response"]["incomplete_details"] == {"reason": "max_output_tokens"}
    assert (await faulty("incomplete", stream=False)).json["status"] == "incomplete"


async def test_large_event(faulty):
    assert max(map(len, (await faulty("large_event")).body.splitlines())) > 64 * 1024


async def test_arguments_without_deltas(faulty):
    types = (await faulty("arguments_without_deltas")).types
    assert [name for name in types if "arguments" in name] == ["function_call_arguments.done"]


@pytest.mark.parametrize(("fault", "status"), [("rate_limited", 429), ("overloaded", 503)])
async def test_statuses_with_retry_after(faulty, fault, status):
    reply = await faulty(fault, retry_after_s=7)
    assert (reply.status, reply.headers["Retry-After"]) == (status, "7")
    assert reply.json["error"]["message"]
