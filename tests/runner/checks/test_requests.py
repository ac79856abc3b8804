from trials import Table, check, http, kogen, request, user, write

ALWAYS = [{"id": "any", "repeat": "always", "reply": {"text": "ok"}}]
table = Table(fixture="none", fake=True, script=ALWAYS)

BUILDER, TOKEN = "You are Kogen's builder.\nBe brief.", "secret-0123456789"


def turn(*texts, key="k", thread="t", session="k", **fields):
    body = {"instructions": BUILDER, "prompt_cache_key": key, **fields, "input": [*map(user, texts)]}
    return request(body, thread_id=thread, session_id=session, authorization=f"Bearer {TOKEN}")


TWO = [http(turn("first\nline"), turn("first\nline", "second"))]
KEYS = {
    "match": ({"turn": 2, "headers": {"thread-id": "t"}}, {"turn": 1}),
    "encoding": ({"fields": "~instructions .* input", "white_space": 0, "unsorted": {"$len": 4}}, {"unsorted": []}),
    "system_prompt_contains": ("brief", "second"),
    "system_prompt_regex": ("^Be brief", "^brief"),
    "input_contains": (["first", "second"], "brief"),
    "input_not_contains": ("brief", "second"),
    "input_regex": ("^second$", "^econd"),
    "first_user_text": ("first\nline", "second"),
    "first_user_regex": (r"\Afirst$", "second"),
}
for key, values in KEYS.items():
    table.pair(key, TWO, *(check(fake_requests=[{"select": {"nth": -1}, key: value}]) for value in values))
table.pair("select", TWO, *(check(fake_requests=[{"select": {"role": "builder", "turn": n}}]) for n in (2, 3)))
table.pair("count", TWO, check(fake_request_count=2), check(fake_request_count={"$ge": 3}))
table.pair(
    "count-by-role",
    TWO,
    check(fake_request_count={"builder": 2, "planner": 0, "*": 2}),
    check(fake_request_count={"builder": 1}),
)
AUDIT = [http(request({"instructions": "You are Kogen's requirement auditor.", "input": "x"}))]
table.pair(
    "count-either-auditor", AUDIT, check(fake_request_count={"auditor": 1}), check(fake_request_count={"auditor": 0})
)
table.errs("count-of-a-misspelt-role", 'did you mean "builder"', check(fake_request_count={"bilder": 0}))
LATER = {"script": [*ALWAYS, {"id": "later", "reply": {"text": "x"}}], "allow_remaining": True}
table.pair("remaining", TWO, check(fake_remaining=["later"]), check(fake_remaining=[]), **LATER)
KEYS_FETCHED = [http(request("", "/.well-known/openid-configuration", "GET"))]
table.pair("oauth", KEYS_FETCHED, check(fake_oauth=[{"kind": "discovery"}]), check(fake_oauth=[]))
table.pair(
    "oauth-count",
    KEYS_FETCHED,
    check(fake_oauth_count={"discovery": 1, "revoke": 0}),
    check(fake_oauth_count={"discovery": 0}),
)
table.errs("oauth-count-misspelt", 'did you mean "revoke"', check(fake_oauth_count={"revok": 0}))
for key, value in {
    "fake_request_count": 0,
    "fake_remaining": [],
    "fake_oauth": [],
    "fake_oauth_count": {"jwks": 0},
}.items():
    table.fails(f"{key}-without-a-fake", "without a fake", check(**{key: value}), fake=False, script=[])

# Each property, and a second request that lacks it.
SEQUENCES = {
    "byte_prefix": (True, turn("a", "b", model="other")),
    "input_prefix": (True, turn("changed", "b")),
    "stable_body_fields": (["reasoning.effort", "instructions"], turn("a", "b", reasoning={"effort": "low"})),
    "same_cache_key": (True, turn("a", "b", key="other")),
    "same_headers": (["Session-Id"], turn("a", "b", session="other")),
    "same_thread_id": (True, turn("a", "b", thread="other")),
    "session_header_matches_cache_key": (True, turn("a", "b", session="other")),
    "safe_ids": (True, turn("a", "b", thread=f"x{TOKEN}")),
    "journal_identity": (True, turn("a", "b", thread="other")),
}
STAGE = {
    "synthetic_run": {"events": [{"event": "model_stage", "cache_key": "k", "thread_id": "t", "conversation_id": "t"}]}
}
BOTH = [{"nth": 0}, {"nth": 1}]
for key, (value, second) in SEQUENCES.items():
    wanted = check(fake_request_sequences=[{"select": BOTH, "label": "named", key: value}])
    table.passes(f"{key}-holds", STAGE, http(turn("a"), turn("a", "b")), wanted, fixture="empty")
    table.fails(f"{key}-breaks", "named: ", STAGE, http(turn("a"), second), wanted, fixture="empty")
table.fails(
    "input-that-does-not-grow",
    "more than 1 items",
    http(turn("a"), turn("a")),
    check(fake_request_sequences=[{"select": BOTH, "input_prefix": True}]),
)
table.fails(
    "thread-ids-both-missing",
    "thread-id",
    http(request({}), request({})),
    check(fake_request_sequences=[{"select": BOTH, "same_thread_id": True}]),
)
DISTINCT = check(fake_request_sequences=[{"select": BOTH, "distinct_headers": ["thread-id"]}])
table.passes("distinct-threads", http(turn("a"), turn("a", thread="u")), DISTINCT)
table.fails("distinct-threads-breaks", "a different one", http(turn("a"), turn("a")), DISTINCT)

SAFE = check(no_secrets={"paths": ["{home}"]})
table.passes("no_secrets", *TWO, write("{home}/deep/log", "fine"), SAFE, fixture="empty")
table.fails("secret-in-a-file", "deep/log", *TWO, write("{home}/deep/log", TOKEN), SAFE)
table.fails("secret-in-output", "the output of", *TWO, kogen('echo "$T"', env={"T": TOKEN}), SAFE)
table.fails("secret-in-git", "git objects", *TWO, write("f", TOKEN), {"commit": "x"}, SAFE, fixture="empty")
table.fails("no-secret-to-look-for", "a credential", SAFE)

ONCE = {"script": [{"id": "only", "expect": {"input_contains": "hello"}, "reply": {"text": "ok"}}]}
table.fails("unmatched-request", "final: unmatched requests", http(turn("bye"), turn("hello")), **ONCE)
table.passes("unmatched-allowed", http(turn("bye"), turn("hello")), **ONCE, allow_unmatched=True)
table.fails("unserved-step", 'final: unserved script steps: expected none, saw ["only"]', kogen("true"), **ONCE)
table.passes("inspection-is-out-of-reach", http(request("", "/_fake/reset"), expect={"stdout_contains": " 404 "}))


def with_effect(script):
    return {"script": [{"id": "e", "reply": {"text": "ok"}, "side_effect_sh": script}]}


table.passes(
    "side-effect", http(turn("a")), check(files={"{case}/made": True}), **with_effect('touch made; test -n "$ORIGIN"')
)
table.fails("side-effect-fails", "exit 9: boom", http(turn("a")), **with_effect("echo boom >&2; exit 9"))
table.passes(
    "side-effect-cut-off",
    http(turn("a"), background="c"),
    {"signal": {"name": "c", "sig": "KILL", "when": {"file_exists": "{case}/begun"}}},
    **with_effect("touch begun; sleep 600"),
)

test_assertion = table.test()
