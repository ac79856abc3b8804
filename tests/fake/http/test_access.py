import pytest

from kogen_fake import Server, Session

TOKEN = {"Authorization": "Bearer secret"}


@pytest.mark.parametrize(
    ("token", "headers", "status"),
    [
        (None, {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        (None, {"Host": "[::1]:1"}, 200),
        (None, {"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        (None, {"Origin": "null"}, 403),
        (None, {"Host": "other.invalid", "Origin": "http://other.invalid"}, 403),
        (None, {"Host": "127.0.0.1.other.invalid"}, 403),
        ("secret", {}, 401),
        ("secret", {"Authorization": "Bearer sécret"}, 401),
        ("secret", {"Host": "fake:8765", **TOKEN}, 200),
        ("secret", {"Origin": "http://other.invalid", **TOKEN}, 403),
    ],
)
async def test_who_may_use_the_inspection_routes(serve, token, headers, status):
    fake = await serve([{}], server={"token": token})
    assert (await fake.post("/_fake/reset", headers=headers)).status == status
    assert fake.session.remaining() == ([] if status == 200 else ["s1"])


async def test_provider_routes_and_health_need_no_token_under_any_host_name(serve):
    fake = await serve([{}], server={"token": "secret"})
    url = (await fake.post("/_fake/sessions", json={"script": [{}]}, headers=TOKEN)).json["url"]
    host = {"Host": "fake:8765"}
    replies = [await fake.ask(headers=host), await fake.ask(at=url), await fake.get("/_fake/health", headers=host)]
    assert [reply.status for reply in replies] == [200] * 3
    assert (await fake.get(f"{url}/_fake/requests")).status == 401


def test_a_token_is_made_only_off_loopback():
    assert Server(Session()).token is None
    assert len(Server(Session(), host="0.0.0.0").token) >= 32
