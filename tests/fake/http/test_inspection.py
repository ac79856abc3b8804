import json

import pytest

ALWAYS = [{"repeat": "always"}]


async def test_script_append_remaining_and_reset(serve):
    fake = await serve([{"id": "old"}])
    assert (await fake.post("/_fake/script", data='{"id": "a"}\n{"id": "b"}')).json == {"ok": True}
    await fake.post("/_fake/append", json=[{"id": "c"}])
    await fake.ask()
    assert (await fake.get("/_fake/remaining")).json == ["b", "c"]
    assert (await fake.get("/_fake/script")).json[0]["uses"] == 1
    assert (await fake.post("/_fake/reset")).json == {"ok": True}
    assert [(await fake.get(f"/_fake/{name}")).json for name in ("requests", "oauth", "remaining")] == [[], [], []]
    await fake.post("/_fake/script", json=[{}])
    assert (await fake.ask(stream=False)).json["id"] == "resp_1"


async def test_clearing_the_journal_keeps_the_script(serve):
    fake = await serve([{}, {}])
    await fake.ask()
    await fake.call("DELETE", "/_fake/requests")
    assert (fake.session.requests(), fake.session.remaining()) == ([], ["s2"])


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("script", "[]", 400, "no steps"),
        ("append", '{"replay": 1}', 400, 'did you mean "reply"'),
        ("script", '{"side_effect_sh": "true"}', 403, "--allow-side-effects"),
        ("append", '{"side_effect_sh": "true"}', 403, "--allow-side-effects"),
        ("sessions", '{"script": [{"side_effect_sh": "true"}]}', 403, "--allow-side-effects"),
        ("sessions", '{"script": []}', 400, "no steps"),
        ("config", '{"id_token_fault": "isuer"}', 400, 'did you mean "issuer"'),
        ("config", "[]", 400, "object"),
    ],
)
async def test_bad_input_is_refused_and_changes_nothing(serve, route, body, status, message):
    fake = await serve([{"id": "kept"}], side_effects=print)
    reply = await fake.post(f"/_fake/{route}", data=body)
    assert (reply.status, fake.session.remaining()) == (status, ["kept"])
    assert message in reply.json["error"]["message"]


async def test_settings_are_merged(serve):
    fake = await serve(config={"subject": "someone"})
    await fake.post("/_fake/config", json={"expires_in": 5})
    config = (await fake.get("/_fake/config")).json
    assert (config["subject"], config["expires_in"], config["stream"]) == ("someone", 5, "full")


@pytest.mark.parametrize(
    ("query", "indexes"),
    [("since=1&limit=1", [1]), ("unmatched=true", [2]), ("step=s2", [1]), ("role=builder", []), ("turn=1", [0, 1, 2])],
)
async def test_filters_and_pages(serve, query, indexes):
    fake = await serve([{}, {}])
    for _ in range(3):
        await fake.ask()
    assert [record["index"] for record in (await fake.get(f"/_fake/requests?{query}")).json] == indexes


@pytest.mark.parametrize(("query", "message"), [("rol=a", 'did you mean "role"'), ("limit=-1", "limit")])
async def test_a_bad_filter_is_refused(serve, query, message):
    assert message in (await (await serve()).get(f"/_fake/requests?{query}")).json["error"]["message"]


async def test_dropped_records_are_announced(serve):
    fake = await serve(ALWAYS, journal_bytes=700_000)
    for _ in range(10):
        await fake.ask("x" * 100_000)
    reply = await fake.get("/_fake/requests")
    assert (len(reply.json), reply.headers["X-Fake-Dropped"], reply.headers["X-Fake-Total"]) == (6, "4", "10")
    assert (await fake.get("/_fake/status")).json["dropped"] == 4
    assert [(await fake.get(f"/_fake/requests/{index}")).status for index in (0, 9, 10, "x")] == [410, 200, 404, 404]
    followed = await fake.get("/_fake/requests?follow=true&view=summary&limit=1")
    assert json.loads(followed.body.splitlines()[0]) == {"dropped": 4}
    assert b"kogen_fake_dropped_records_total 4.0" in (await fake.get("/_fake/metrics")).body


async def test_following_requests_live(serve):
    fake = await serve(ALWAYS)
    async with fake.http.get(f"{fake.server.url}/_fake/requests?follow=1") as response:
        for text in ("first", "second"):
            await fake.ask(text)
            assert json.loads(await response.content.readline())["body"]["input"] == text
            await fake.call("DELETE", "/_fake/requests")
            assert json.loads(await response.content.readline()) == {"cleared": True}


@pytest.mark.parametrize(
    "items",
    [
        "use sk-0123456789abcdefghijklmnop please",
        [{"role": "user", "content": "a"}, {"type": "function_call_output", "output": "  exit 0\nmore"}],
        [],
    ],
)
async def test_the_suggested_step_matches(serve, items):
    fake = await serve()
    await fake.ask(items)
    await fake.post("/_fake/append", json=[(await fake.get("/_fake/requests/0")).json["suggested_step"]])
    assert (await fake.ask(items)).status == 200


async def test_health_and_metrics(serve):
    fake = await serve([{}])
    for _ in range(3):
        await fake.ask()
    assert (await fake.get("/_fake/health")).json == {"ok": True}
    assert b'kogen_fake_requests_total{outcome="unmatched"} 2.0' in (await fake.get("/_fake/metrics")).body


async def test_without_inspection_there_is_no_way_in(serve):
    fake = await serve([{}], server={"inspection": False})
    replies = [await fake.get("/_fake/requests"), await fake.get("/_fake/"), await fake.post("/_fake/reset")]
    assert ([reply.status for reply in replies], fake.session.remaining()) == ([404] * 3, ["s1"])
