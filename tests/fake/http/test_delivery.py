import asyncio

import aiohttp
import pytest

from kogen_fake import Server, Session, parse_script

REPLY = {"text": "hi", "calls": [{"name": "shell"}]}
LONG = 3_600_000


def request(fake, stream=True):
    return fake.http.post(f"{fake.server.url}/v1/responses", json={"stream": stream})


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


async def wire(fake, body=b'{"stream": true}'):
    """The chunks of a reply that ends by closing the socket, and whether it had a closing chunk."""
    reader, writer = await asyncio.open_connection("127.0.0.1", fake.server.port)
    writer.write(b"POST /responses HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(body))
    writer.write(body)
    assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200")
    chunks = []
    try:
        while size := int(line := await reader.readline() or b"0", 16):
            chunks.append((await reader.readexactly(size + 2))[:-2])
    finally:
        writer.close()
    return chunks, line == b"0\r\n"


@pytest.mark.parametrize("stream", ["minimal", "full"])
@pytest.mark.parametrize(
    ("count", "last"), [(0, b""), (1, b"in_progress"), (2, b"msg_s1"), (3, b"fc_s1_0"), (9, b"response.completed")]
)
async def test_a_drop_cuts_both_streams_at_the_same_point(serve, stream, count, last):
    fake = await serve([{"reply": REPLY, "pad_events": 1, "drop_after_events": count}], stream=stream)
    chunks, closed_properly = await wire(fake)
    assert not closed_properly
    assert last in chunks[-1] if count else chunks == []
    assert sum(b"output_item.done" in chunk for chunk in chunks) == min(max(count - 1, 0), 2)
    assert fake.session.requests()[0]["fixture_usage"] is None


async def test_a_cut_at_a_byte_and_of_a_json_reply(serve):
    fake = await serve([{"drop_after_bytes": 9}, {"drop_after_events": 1}])
    assert await wire(fake) == ([b"event: re"], False)
    chunks, closed_properly = await wire(fake, b"{}")
    assert chunks[0].startswith(b'{"id"') and not closed_properly


async def test_splits_reach_the_wire(serve):
    step = {"reply": {"text": "é"}, "line_ending": "crlf", "split_at": ["utf8", "crlf"]}
    chunks, closed_properly = await wire(await serve([step], stream="minimal"))
    assert closed_properly
    assert {chunk[-1:] for chunk in chunks[:-1]} == {b"\r", b"\xc3", b"\n"}
    assert b"".join(chunks).count(b"\r\n\r\n") == 2


async def test_a_reset(serve):
    with pytest.raises(ConnectionResetError):
        await wire(await serve([{"reply": REPLY, "fault": "reset"}]))


@pytest.mark.parametrize(
    ("keys", "last"),
    [
        ({"fault": "stall"}, b"response.output_item.done"),
        ({"fault": "failed_left_open"}, b"response.failed"),
        ({"tail_ms": LONG}, b"response.completed"),
        ({"chunk_gap_ms": LONG}, b"response.created"),
    ],
)
async def test_a_stream_that_goes_quiet_costs_nothing_once_its_client_leaves(serve, keys, last):
    fake = await serve([{"reply": {"text": "hi"}, **keys}])
    async with request(fake) as response:
        await response.content.readuntil(b"event: " + last)
        await response.content.readuntil(b"\n\n")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(response.content.read(1), 0.05)
        response.close()
    await until(lambda: fake.session.open_replies == 0)
    assert last.decode() in (await fake.get("/_fake/requests/0")).json["response"]["frames"][-1]


async def test_delays_are_scaled(serve):
    step = {"first_byte_ms": LONG, "chunk_gap_ms": LONG, "tail_ms": LONG}
    assert (await (await serve([step], time_scale=1e-9)).ask()).types[-1] == "completed"


async def test_stopping_ends_waiting_requests_and_leaves_no_task():
    session = Session(side_effects=lambda _: asyncio.sleep(3600))
    session.load(parse_script([{"first_byte_ms": LONG}, {"side_effect_sh": "x"}]))
    async with aiohttp.ClientSession() as http:
        async with Server(session) as server:
            waiting = [asyncio.ensure_future(http.post(f"{server.url}/responses")) for _ in range(2)]
            await until(lambda: session.side_effect_log())
        results = await asyncio.gather(*waiting, return_exceptions=True)
    assert all(isinstance(result, aiohttp.ClientError) for result in results)
    assert asyncio.all_tasks() == {asyncio.current_task()}


@pytest.mark.parametrize("keepalive", [False, True])
async def test_a_side_effect_outlives_its_client(serve, keepalive):
    finish = asyncio.Event()

    async def executor(script):
        await finish.wait()
        return 3, script * 1000

    step = {"side_effect_sh": "abc", "side_effect_keepalive": keepalive, "repeat": 2}
    fake = await serve([step], side_effects=executor, stream="minimal")
    if keepalive:
        async with request(fake) as response:
            assert await response.content.readexactly(26) == b": keepalive\n\n" * 2
            response.close()
    else:
        asking = asyncio.create_task(fake.ask())
        await until(fake.session.side_effect_log)
        asking.cancel()
    await until(lambda: fake.session.side_effect_log()[0]["client_gone"])
    assert fake.session.side_effect_log()[0]["exit"] is None
    finish.set()
    assert (await fake.ask()).types == ["completed"]
    done = {"step": "s1", "exit": 3, "output": ("abc" * 1000)[-2000:]}
    assert fake.session.side_effect_log() == [{**done, "client_gone": True}, {**done, "client_gone": False}]


async def test_bytes_that_are_not_http_get_a_400(serve):
    reader, writer = await asyncio.open_connection("127.0.0.1", (await serve()).server.port)
    writer.write(b"POST /responses HTTP/1.1\r\nContent-Length: x\r\n\r\n")
    assert b" 400 " in await reader.readline()
    writer.close()


async def test_a_million_fragments_go_a_few_at_each_turn_of_the_loop(serve):
    fake = await serve([{"pad_bytes": 10**6, "fragments": {"max_bytes": 1}, "split_gap_ms": 0}])
    async with request(fake):
        record = fake.session.journal.get(0)
        before = record.sent_bytes
        await asyncio.sleep(0)
        assert 0 < record.sent_bytes - before <= 128
