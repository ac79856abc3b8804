import asyncio
import base64
import gzip
import io
import sys
import zlib

import pytest

from kogen_fake import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ALWAYS = [{"repeat": "always"}]
BODY = b'{"input":  "hello", "tools": [{"name": "b"}, {"name": "a"}]}'


async def test_a_record_has_the_published_fields(serve):
    fake = await serve(ALWAYS)
    await fake.post("/v1/responses", data=BODY, headers={"X-Mixed-Case": "Kept"})
    [record] = (await fake.get("/_fake/requests")).json
    assert record == fake.session.requests()[0]
    assert [record[key] for key in ("index", "step", "role", "turn", "fresh")] == [0, "s1", "unknown", 1, True]
    assert (record["tools"], record["headers"]["x-mixed-case"]) == (["a", "b"], "Kept")
    assert base64.b64decode(record["body_raw_b64"]) == BODY


async def test_a_mismatch_says_why(serve):
    fake = await serve([{"id": "a", "expect": {"model": "other"}}])
    reply = await fake.ask()
    why = {"nearest": "a", "conditions": [{"condition": "model", "expected": "other", "observed": "m"}]}
    assert (reply.status, reply.json) == (400, {"error": {"message": "scripted_mismatch", **why}})
    assert "fixture_usage" not in fake.session.requests()[0]


async def test_a_body_that_is_not_json_is_recorded(serve):
    fake = await serve()
    assert (await fake.post("/v1/responses", data=b"a\xff")).status == 400
    assert (await fake.get("/_fake/requests")).json[0]["body"] == {"_unparseable": "a\ufffd"}


@pytest.mark.parametrize(
    ("name", "pack"), [("gzip", gzip.compress), ("zstd", zstd.compress), ("deflate", zlib.compress)]
)
async def test_compressed_bodies(serve, monkeypatch, name, pack):
    monkeypatch.setattr(limits, "BODY_BYTES", limits.MIB)
    fake = await serve(ALWAYS)
    bodies = [pack(BODY), b"rubbish", pack(BODY)[:-9], pack(bytes(8 * limits.MIB))]
    replies = [await fake.post("/responses", data=body, headers={"Content-Encoding": name}) for body in bodies]
    assert [reply.status for reply in replies] == [200, 400, 400, 413]
    assert [record["step"] for record in fake.session.requests()] == ["s1", None, None, None]
    assert fake.session.requests()[0]["body"]["input"] == "hello"


async def test_a_large_body_is_kept_and_a_larger_one_refused(serve, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 2 * limits.MIB)
    fake = await serve(ALWAYS)

    async def unannounced():
        for _ in range(3):
            yield bytes(limits.MIB)

    large = b'{"input": "%s"}' % (b"x" * 1_500_000)
    assert (await fake.post("/responses", data=io.BytesIO(large), expect100=True)).status == 200
    assert (await fake.get("/_fake/requests")).json[0]["body"]["input"] == "x" * 1_500_000
    for body in (io.BytesIO(bytes(3 * limits.MIB)), unannounced()):
        reply = await fake.post("/responses", data=body)
        assert (reply.status, reply.json["error"]["message"]) == (413, "body_too_large")


@pytest.mark.parametrize("shape", [b'{"input": %s}', b'{"metadata": %s}', b'{"input": {"a": %s}}', b"%s"])
@pytest.mark.parametrize(("depth", "status"), [(limits.JSON_DEPTH - 2, 200), (300, 400), (100_000, 400)])
async def test_json_depth(serve, shape, depth, status):
    fake = await serve(ALWAYS)
    for _ in range(2):
        reply = await fake.post("/responses", data=shape % (b"[" * depth + b"]" * depth), headers={"thread-id": "t"})
        assert reply.status == status
    assert status == 200 or reply.json["error"]["message"] == "body_too_deep"
    assert len((await fake.get("/_fake/requests")).json) == 2


async def test_concurrent_requests_never_share_a_step(serve):
    fake = await serve([{"first_byte_ms": 5, "reply": {"text": str(number)}} for number in range(40)])
    replies = await asyncio.gather(*(fake.ask(stream=False) for _ in range(40)))
    assert len({reply.json["output"][0]["content"][0]["text"] for reply in replies}) == 40


async def test_other_routes(serve):
    fake = await serve(config={"models": ["a"]})
    assert [model["id"] for model in (await fake.get("/v1/models?client_version=1")).json["data"]] == ["a"]
    assert (await fake.get("/v1/responses", headers={"Connection": "Upgrade", "Upgrade": "websocket"})).status == 426
    missing = await fake.post("/v1/chat/completions")
    assert (missing.status, missing.json) == (404, {"error": {"message": "not_found"}})
