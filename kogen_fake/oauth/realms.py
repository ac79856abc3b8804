"""The three issuers that a session plays, and the routes of each."""

from typing import NamedTuple

DISCOVERY_PATH = "/.well-known/openid-configuration"


class Realm(NamedTuple):
    name: str
    issuer: str | None  # None: the URL at which it is served
    endpoints: dict[str, str]  # discovery key -> path
    email: str = "test@kogen.invalid"
    scope: str = "openid profile email offline_access"
    expires_in: int = 3600


CHATGPT = Realm(
    "chatgpt",
    "https://auth.openai.com",
    {
        "authorization_endpoint": "/api/accounts/authorize",
        "token_endpoint": "/api/accounts/oauth/token",
        "jwks_uri": "/jwks",
        "revocation_endpoint": "/revoke",
    },
    scope="openid profile email offline_access resource.invoke chatgpt.tokens.use.direct",
)
GROK = Realm(
    "grok",
    "https://auth.x.ai",
    {"device_authorization_endpoint": "/oauth2/device/code", "token_endpoint": "/oauth2/token"},
    email="grok@kogen.invalid",
    scope="api:access",
    expires_in=86400,
)
OIDC = Realm(
    "oidc",
    None,
    {
        "authorization_endpoint": "/oidc/authorize",
        "token_endpoint": "/oidc/token",
        "jwks_uri": "/oidc/jwks",
        "revocation_endpoint": "/oidc/revoke",
        "userinfo_endpoint": "/oidc/userinfo",
        "device_authorization_endpoint": "/oidc/device/code",
    },
)
VERIFICATION_PATH = "/oidc/device"

# Discovery key -> the Issuer method that answers, and its HTTP methods.
_ACTIONS = {
    "authorization_endpoint": ("authorize", ("GET", "POST")),
    "token_endpoint": ("token", ("POST",)),
    "jwks_uri": ("jwks", ("GET",)),
    "revocation_endpoint": ("revoke", ("POST",)),
    "userinfo_endpoint": ("userinfo", ("GET", "POST")),
    "device_authorization_endpoint": ("device", ("POST",)),
}
ROUTES: dict[tuple[str, str], tuple[Realm, str]] = {
    ("GET", DISCOVERY_PATH): (CHATGPT, "discovery"),
    ("GET", f"/oidc{DISCOVERY_PATH}"): (OIDC, "discovery"),
    ("GET", VERIFICATION_PATH): (OIDC, "verify"),
    **{
        (method, path): (realm, _ACTIONS[key][0])
        for realm in (CHATGPT, GROK, OIDC)
        for key, path in realm.endpoints.items()
        for method in _ACTIONS[key][1]
    },
}
