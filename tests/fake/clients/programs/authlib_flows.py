"""Authlib: PKCE, userinfo, refresh, revocation and the device flow."""

import json
import sys

import requests
from authlib.common.security import generate_token
from authlib.integrations.base_client import OAuthError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken
from authlib.oidc.discovery import OpenIDProviderMetadata
from joserfc import jwk, jwt

issuer = sys.argv[1]
metadata = OpenIDProviderMetadata(requests.get(f"{issuer}/.well-known/openid-configuration").json())
metadata.validate()
token_url, result = metadata["token_endpoint"], {}


def error_of(call):
    try:
        call()
    except OAuthError as error:
        return error.error


client = OAuth2Session(
    "app", "secret", scope="openid email", redirect_uri="http://127.0.0.1:9/callback", code_challenge_method="S256"
)
verifier, nonce = generate_token(48), generate_token(20)
url, state = client.create_authorization_url(metadata["authorization_endpoint"], code_verifier=verifier, nonce=nonce)
callback = requests.get(url, allow_redirects=False).headers["Location"]
first = dict(client.fetch_token(token_url, authorization_response=callback, state=state, code_verifier=verifier))

decoded = jwt.decode(first["id_token"], jwk.KeySet.import_key_set(requests.get(metadata["jwks_uri"]).json()))
expected = {"nonce": nonce, "client_id": "app", "access_token": first["access_token"]}
CodeIDToken(decoded.claims, decoded.header, {"iss": {"values": [issuer]}}, expected).validate()
result["subject"] = decoded.claims["sub"]
result["email"] = client.get(metadata["userinfo_endpoint"]).json()["email"]

second = dict(client.refresh_token(token_url))
result["rotated_out"] = error_of(lambda: client.refresh_token(token_url, first["refresh_token"]))
client.revoke_token(metadata["revocation_endpoint"], second["refresh_token"]).raise_for_status()
result["revoked"] = error_of(lambda: client.refresh_token(token_url, second["refresh_token"]))

device = requests.post(metadata["device_authorization_endpoint"], {"client_id": "tv", "scope": "openid"}).json()
poll = {"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "device_code": device["device_code"]}
result["device"] = OAuth2Session("tv").fetch_token(token_url, **poll)["token_type"].lower()
print(json.dumps(result))
