import base64

import pytest

SECRET = "Zx81-a-real-credential-9f3k2"
API_KEY = "sk-proj-0123456789abcdefghijklmnop"
VIEWS = ["requests", "requests?view=summary", "requests/0", "requests/1", "oauth"]


async def everything_shown(fake):
    bodies = [base64.b64decode(record["body_raw_b64"]) for record in (await fake.get("/_fake/requests")).json]
    return b"".join([*bodies, *[(await fake.get(f"/_fake/{view}")).body for view in VIEWS]]).decode()


@pytest.mark.parametrize("header", ["Authorization", "api-key", "X-Goog-Api-Key", "Cookie", "Proxy-Authorization"])
async def test_a_foreign_credential_is_masked_wherever_it_occurs(serve, header):
    fake = await serve([{"expect": {"headers": {header: "other"}, "input_contains": "absent"}}])
    headers = {header: f"Bearer {SECRET}", "thread-id": "t"}
    replies = [await fake.ask(f"{text} {SECRET}", headers=headers) for text in ("one", "two")]
    await fake.post("/oidc/token", data={"client_secret": SECRET}, headers=headers)
    assert SECRET[4:] not in await everything_shown(fake) + replies[0].body.decode()
    assert fake.session.requests()[0]["headers"][header.lower()] == f"Bearer {SECRET}"


@pytest.mark.parametrize("padding", range(270, 300, 6))
async def test_a_key_in_the_body_is_masked_even_where_an_excerpt_cuts_it(serve, padding):
    fake = await serve([{"expect": {"input_contains": "absent"}}])
    text = f"{'.' * padding}\n{API_KEY} {'word ' * 300} {API_KEY} {'.' * padding}"
    await fake.ask(text, tools=[{"type": "mcp", "authorization": SECRET}])
    shown = await everything_shown(fake)
    assert not any(part in shown for part in ("0123", "mnop", SECRET[4:]))


async def test_what_is_no_secret_stays_readable(serve):
    fake = await serve(config={"accept_any_refresh_token": True})
    tokens = await fake.post("/oidc/token", data={"grant_type": "refresh_token", "refresh_token": "any"})
    issued = f"Bearer {tokens.json['access_token']}"
    await fake.ask(headers={"Authorization": issued})
    await fake.ask("say anything", headers={"Authorization": "Bearer anything"}, prompt_cache_key="k")
    first, second = (await fake.get("/_fake/requests")).json
    assert first["headers"]["authorization"] == issued
    assert (second["headers"]["authorization"], second["body"]["input"]) == ("Bearer ********", "say anything")
