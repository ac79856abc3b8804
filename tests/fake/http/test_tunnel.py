import ssl

import aiohttp
import pytest


def through(fake):
    return {"proxy": fake.server.url, "ssl": ssl.create_default_context(cadata=fake.server.ca_pem.decode())}


async def test_the_providers_own_hosts_are_served_by_the_fake(serve):
    fake = await serve([{}, {}], server={"proxy": True})
    discovery = await fake.get("https://auth.x.ai/.well-known/openid-configuration", **through(fake))
    assert discovery.json["token_endpoint"] == "https://auth.x.ai/oauth2/token"
    assert (await fake.post("https://api.openai.com/v1/responses", **through(fake))).status == 200
    assert (await fake.ask()).status == 200
    assert (await fake.get("https://api.openai.com/_fake/requests", **through(fake))).status == 403


@pytest.mark.parametrize(
    ("proxy", "target"), [(True, "other.invalid"), (True, "api.openai.com:22"), (False, "a.invalid")]
)
async def test_every_other_tunnel_is_refused(serve, proxy, target):
    fake = await serve(server={"proxy": proxy})
    with pytest.raises(aiohttp.ClientHttpProxyError, match="403"):
        await fake.get(f"https://{target}/", proxy=fake.server.url)


async def test_plain_requests_are_not_forwarded(serve):
    fake = await serve(server={"proxy": True})
    assert (await fake.get("http://other.invalid/v1/models", proxy=fake.server.url)).status == 403


async def test_a_client_must_trust_the_certificate(serve):
    fake = await serve(server={"proxy": True})
    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        await fake.get("https://api.openai.com/v1/models", proxy=fake.server.url)


async def test_https(serve):
    fake = await serve([{"drop_after_events": 1}], server={"tls": True})
    trust = through(fake)["ssl"]
    issuer = (await fake.get("/oidc/.well-known/openid-configuration", ssl=trust)).json["issuer"]
    assert issuer == f"https://127.0.0.1:{fake.server.port}/oidc"
    with pytest.raises(aiohttp.ClientPayloadError):
        await fake.post("/v1/responses", json={"stream": True}, ssl=trust)
