// openid-client, with signature checks: PKCE, userinfo, refresh, revocation and the device flow.
import * as oidc from "openid-client";

const execute = [oidc.allowInsecureRequests, oidc.enableNonRepudiationChecks];
const config = await oidc.discovery(new URL(process.argv[2]), "app", undefined, oidc.None(), { execute });
const errorOf = (promise) => promise.then(() => null, (error) => error.error);

const [pkceCodeVerifier, state, nonce] = [oidc.randomPKCECodeVerifier(), oidc.randomState(), oidc.randomNonce()];
const url = oidc.buildAuthorizationUrl(config, {
  redirect_uri: "http://127.0.0.1:9/callback",
  scope: "openid email",
  code_challenge: await oidc.calculatePKCECodeChallenge(pkceCodeVerifier),
  code_challenge_method: "S256",
  state,
  nonce,
});
const callback = new URL((await fetch(url, { redirect: "manual" })).headers.get("location"));
const checks = { pkceCodeVerifier, expectedState: state, expectedNonce: nonce };
const first = await oidc.authorizationCodeGrant(config, callback, checks);
const subject = first.claims().sub;
const { email } = await oidc.fetchUserInfo(config, first.access_token, subject);

const second = await oidc.refreshTokenGrant(config, first.refresh_token);
const rotated_out = await errorOf(oidc.refreshTokenGrant(config, first.refresh_token));
await oidc.tokenRevocation(config, second.refresh_token);
const revoked = await errorOf(oidc.refreshTokenGrant(config, second.refresh_token));

const started = await oidc.initiateDeviceAuthorization(config, { scope: "openid" });
const device = (await oidc.pollDeviceAuthorizationGrant(config, started)).token_type;
console.log(JSON.stringify({ subject, email, rotated_out, revoked, device }));
