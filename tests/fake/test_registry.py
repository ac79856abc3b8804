from kogen_fake import Session, registry


async def test_sessions_share_nothing(serve):
    fake = await serve([{"id": "default"}])
    bodies = [{"script": [{"id": name}, {"id": "more"}], "config": {"subject": name}} for name in "ab"]
    first, second = [(await fake.post("/_fake/sessions", json=body)).json["url"] for body in bodies]
    await fake.ask(at=first)
    await fake.post(f"{second}/_fake/reset")
    await fake.post("/_fake/reset")
    assert [record["step"] for record in (await fake.get(f"{first}/_fake/requests")).json] == ["a"]
    assert (await fake.get(f"{first}/_fake/remaining")).json == ["more"]
    assert (await fake.get(f"{second}/_fake/requests")).json == []
    assert (await fake.get(f"{second}/oidc/.well-known/openid-configuration")).json["issuer"] == f"{second}/oidc"
    assert [(await fake.get(f"{url}/_fake/config")).json["subject"] for url in (first, second)] == ["a", "b"]
    assert (await fake.post(f"{first}/_fake/sessions")).status == 404


async def test_deleting_frees_a_place_and_ends_followers(serve):
    fake = await serve(server={"max_sessions": 1})
    created = (await fake.post("/_fake/sessions")).json
    assert (await fake.post("/_fake/sessions")).status == 429
    async with fake.http.get(f"{created['url']}/_fake/requests?follow=1") as following:
        assert (await fake.call("DELETE", created["url"])).status == 200
        await following.read()
    assert (await fake.ask(at=created["url"])).json == {"error": {"message": "session_not_found"}}
    assert (await fake.call("DELETE", f"/_fake/sessions/{created['id']}")).status == 404
    assert (await fake.post("/_fake/sessions")).status == 201


def test_only_idle_sessions_expire(monkeypatch):
    now = 0
    monkeypatch.setattr(registry, "monotonic", lambda: now)
    sessions = registry.Registry(Session(), max_sessions=9, idle_s=10)
    used, idle, streaming = [sessions.new_session(None, None) for _ in range(3)]
    assert all(map(sessions.add, (used, idle, streaming)))
    streaming.open_replies = 1
    now = 8
    sessions.use(used.id)
    now = 12
    assert [sessions.use(session.id) for session in (used, idle, streaming)] == [used, None, streaming]
