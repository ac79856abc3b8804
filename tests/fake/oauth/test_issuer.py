import base64
import hashlib
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest

from kogen_fake import injected_token

TOKEN, CLIENT, CALLBACK = "/api/accounts/oauth/token", "app_kogen_conformance", "http://127.0.0.1:1455/auth/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).rstrip(b"=").decode()
DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


async def authorize(fake, path="/api/accounts/authorize", **changes):
    params = {"client_id": "dynamic_agent_client", "redirect_uri": CALLBACK, "state": "s &", "nonce": "n"}
    params |= {"response_type": "code", "code_challenge": CHALLENGE, "code_challenge_method": "S256"}
    location = (await fake.get(path, params=params | changes)).headers["Location"]
    assert location.startswith(f"{CALLBACK}?")
    return dict(parse_qsl(urlsplit(location).query))


async def redeem(fake, callback, **changes):
    form = {"grant_type": "authorization_code", "client_id": CLIENT, "redirect_uri": CALLBACK, "code": callback["code"]}
    return await fake.post(TOKEN, data={**form, "code_verifier": VERIFIER, **changes})


async def login(fake):
    return (await redeem(fake, await authorize(fake))).json


async def refresh(fake, token, path=TOKEN):
    return await fake.post(path, json={"grant_type": "refresh_token", "refresh_token": token})


async def verified(fake, id_token):
    key = jwt.PyJWKSet.from_dict((await fake.get("/jwks")).json)[jwt.get_unverified_header(id_token)["kid"]]
    return jwt.decode(id_token, key.key, ["RS256"], audience=CLIENT, issuer="https://auth.openai.com")


async def test_the_published_login(serve):
    fake = await serve()
    discovery = (await fake.get("/.well-known/openid-configuration")).json
    assert (discovery["issuer"], discovery["token_endpoint"]) == ("https://auth.openai.com", fake.server.url + TOKEN)
    callback = await authorize(fake)
    assert (callback["state"], callback["client_id"]) == ("s &", CLIENT)
    tokens = (await redeem(fake, callback)).json
    assert (tokens["refresh_token"], tokens["expires_in"], tokens["token_type"]) == ("rt_1", 3600, "Bearer")
    assert "chatgpt.tokens.use.direct" in tokens["scope"].split()
    claims = await verified(fake, tokens["id_token"])
    assert (claims["sub"], claims["email"], claims["nonce"]) == ("user-kogen-test", "test@kogen.invalid", "n")
    assert claims["https://api.openai.com/auth"] == {
        "chatgpt_account_id": "acct_kogen_test",
        "chatgpt_plan_type": "plus",
    }
    renewed = (await refresh(fake, "rt_1")).json
    assert renewed["access_token"] != tokens["access_token"]
    assert "nonce" not in await verified(fake, renewed["id_token"])
    assert (await fake.post("/revoke", data={"token": "rt_2"})).json == {}
    assert (await refresh(fake, "rt_2")).json["error"] == "invalid_grant"
    kinds = [record["kind"] for record in (await fake.get("/_fake/oauth")).json]
    assert kinds[:5] == ["discovery", "authorize", "token:authorization_code", "jwks", "token:refresh_token"]
    assert fake.session.oauth_requests()[1]["params"]["redirect_uri"] == CALLBACK


@pytest.mark.parametrize(
    "change",
    [{"code": "x"}, {"code_verifier": "x"}, {"redirect_uri": f"{CALLBACK}/"}, {"client_id": "dynamic_agent_client"}],
)
async def test_a_code_needs_its_verifier_redirect_and_client(serve, change):
    fake = await serve()
    reply = await redeem(fake, await authorize(fake), **change)
    assert (reply.status, reply.json["error"]) == (400, "invalid_grant")


async def test_a_code_works_once(serve):
    fake = await serve()
    callback = await authorize(fake)
    assert [(await redeem(fake, callback)).status for _ in range(2)] == [200, 400]
    assert (await redeem(fake, callback, grant_type="password")).json["error"] == "unsupported_grant_type"


@pytest.mark.parametrize(
    ("config", "presented", "returned", "again"),
    [
        ({}, "rt_1", "rt_2", 400),
        ({}, "made-up", None, 400),
        ({"refresh_rotation": "keep"}, "rt_1", "rt_1", 200),
        ({"refresh_rotation": "omit"}, "rt_1", None, 200),
        ({"accept_any_refresh_token": True}, "made-up", "rt_2", 200),
        ({"token_fields": {"refresh_token": "chosen"}}, "chosen", "chosen", 200),
        ({"refresh_status": 503}, "rt_1", None, 503),
    ],
)
async def test_refresh(serve, config, presented, returned, again):
    fake = await serve(config=config)
    await login(fake)
    assert (await refresh(fake, presented)).json.get("refresh_token") == returned
    assert (await refresh(fake, presented)).status == again


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("signature", jwt.InvalidSignatureError),
        ("issuer", jwt.InvalidIssuerError),
        ("audience", jwt.InvalidAudienceError),
        ("expiry", jwt.ExpiredSignatureError),
        ("unsigned", jwt.InvalidAlgorithmError),
        ("unknown_key", KeyError),
    ],
)
async def test_an_id_token_that_does_not_verify(serve, fault, error):
    fake = await serve(config={"id_token_fault": fault})
    id_token = (await login(fake))["id_token"]
    with pytest.raises(error):
        await verified(fake, id_token)


@pytest.mark.parametrize(("fault", "claims"), [("nonce", ("another-nonce", "user-kogen-test")), ("subject", ("n", ""))])
async def test_an_id_token_with_one_wrong_claim(serve, fault, claims):
    fake = await serve(config={"id_token_fault": fault})
    seen = await verified(fake, (await login(fake))["id_token"])
    assert (seen["nonce"], seen["sub"]) == claims


async def test_faults_in_the_token_answer(serve):
    config = {"omit_scopes": ["b"], "scope": "a b", "id_token_fault": "missing", "token_fields": {"expires_in": None}}
    tokens = await login(await serve(config=config))
    assert (tokens["scope"], {"id_token", "expires_in"} & tokens.keys()) == ("a", set())
    assert (await login(await serve(config={"token_status": 500})))["error"] == "invalid_grant"


async def test_callback_faults(serve):
    state, denied, missing = [
        await authorize(await serve(config={"callback_fault": fault})) for fault in ("state", "denied", "missing_code")
    ]
    assert state["state"] != "s &" and "code" in state
    assert denied == {"error": "access_denied", "state": "s &"}
    assert "code" not in missing


@pytest.mark.parametrize(
    "redirect_uri", ["", "relative", "http://a/\r\nX: y", "http://[", "http://a/" + "x" * 9000], ids=len
)
async def test_a_bad_redirect_is_not_followed(serve, redirect_uri):
    reply = await (await serve()).get("/api/accounts/authorize", params={"redirect_uri": redirect_uri})
    assert (reply.status, reply.json["error"]) == (400, "invalid_request")


async def test_rotation_keeps_the_previous_key(serve):
    fake = await serve()
    old = (await login(fake))["id_token"]
    await fake.post("/_fake/rotate-key")
    new = (await login(fake))["id_token"]
    assert [(await verified(fake, token))["sub"] for token in (old, new)] == ["user-kogen-test"] * 2
    assert len({key["n"] for key in (await fake.get("/jwks")).json["keys"]}) == 2


async def test_responses_can_demand_a_live_token(serve):
    fake = await serve([{"repeat": "always"}], config={"require_token": True})

    async def status(token):
        return (await fake.ask(headers={"Authorization": f"Bearer {token}"})).status

    tokens = await login(fake)
    assert [await status(tokens["access_token"]), await status("made-up")] == [200, 401]
    await fake.post("/revoke", json={"token": tokens["refresh_token"]})
    fake.session.configure({"expires_in": -1})
    assert [await status(tokens["access_token"]), await status((await login(fake))["access_token"])] == [401, 401]


@pytest.mark.parametrize(
    ("config", "answers"),
    [
        ({}, ["fake-grok-access", "invalid_grant"]),
        (
            {"device_polls": ["authorization_pending", "slow_down"]},
            ["authorization_pending", "slow_down", "fake-grok-access"],
        ),
        ({"device_polls": ["access_denied"]}, ["access_denied"] * 2),
        ({"device_fields": {"device_code": "chosen"}}, ["fake-grok-access"]),
        ({"device_expires_in": 0}, ["expired_token"] * 2),
    ],
)
async def test_groks_device_flow(serve, config, answers):
    fake = await serve(config={"provider": "grok", **config})
    discovery = (await fake.get("/.well-known/openid-configuration")).json
    device = (await fake.post(discovery["device_authorization_endpoint"], data={"client_id": "c"})).json
    assert (discovery["issuer"], device["user_code"], device["interval"]) == ("https://auth.x.ai", "KOGEN-FAKE", 1)
    poll = {"grant_type": DEVICE_GRANT, "device_code": device["device_code"], "client_id": "c"}
    replies = [(await fake.post(discovery["token_endpoint"], data=poll)).json for _ in answers]
    assert [reply.get("access_token", reply.get("error")) for reply in replies] == answers
    renewed = await refresh(fake, "fake-grok-refresh", "/oauth2/token")
    assert renewed.status == (200 if "fake-grok-access" in answers else 400)


@pytest.mark.parametrize(("decision", "error"), [("", None), ("&deny=1", "access_denied")])
async def test_a_device_can_wait_for_its_user(serve, decision, error):
    fake = await serve(config={"device_approval": "manual"})
    device = (await fake.post("/oidc/device/code", data={"client_id": "c"})).json
    poll = {"grant_type": DEVICE_GRANT, "device_code": device["device_code"], "client_id": "c"}
    assert (await fake.post("/oidc/token", data=poll)).json["error"] == "authorization_pending"
    await fake.get(device["verification_uri_complete"] + decision)
    assert (await fake.post("/oidc/token", data=poll)).json.get("error") == error


async def test_the_standard_issuer_insists_on_pkce_and_follows_the_public_url(serve):
    fake = await serve(server={"public_url": "https://fake.invalid/base/"})
    assert (await authorize(fake, "/oidc/authorize", code_challenge=""))["error"] == "invalid_request"
    discovery = await fake.get("/oidc/.well-known/openid-configuration", headers={"Host": "other"})
    assert discovery.json["issuer"] == "https://fake.invalid/base/oidc"
    assert (await fake.get("/oidc/userinfo")).status == 401


def test_the_injected_token():
    claims = jwt.decode(injected_token(expires_in=-3600), options={"verify_signature": False})
    assert claims["exp"] < time.time()
    assert (claims["sub"], claims["https://api.openai.com/auth"]["chatgpt_plan_type"]) == ("user-kogen-test", "plus")
