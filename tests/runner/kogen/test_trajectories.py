"""Kogen's trajectory rules, on journals and requests that a shell plays the implementation for."""

import json
import shlex

from trials import Table, http, kogen, request, run_cases, user

RUN = "{state_root}/runs/" + "a" * 32
TOKEN = "a-bearer-token-of-some-length"
TOKENS = {"input": 100, "cached_input": 20, "output": 30, "reasoning": 10}
FILES = {"suite.json": {"trajectories": True}}


def event(name, **fields):
    return {"event": name, **fields}


def recording(*events, **record):
    lines = "".join(json.dumps(one if isinstance(one, dict) else event(one)) + "\n" for one in events)
    run = shlex.quote(json.dumps({"approval_commit": "c", "started_ms": 1, **record}))
    return f"mkdir -p {RUN}; cd {RUN}; printf %s {shlex.quote(lines)} > events.jsonl; printf %s {run} > run.json"


def build(*events, **record):
    return kogen(recording(*events, **record))


def rung(*events):
    return build(STARTED, event("rung_started", rung="R1"), *events)


def retry(delay_ms, reason="transport"):
    return event("provider_retry", rung="R1", reason=reason, delay_ms=delay_ms)


def repair(left, name="R1"):
    return event("repair", rung=name, repairs_left=left)


def turn(*texts, model="m", thread="t"):
    return request({"model": model, "input": [*map(user, texts)]}, thread_id=thread, authorization=f"Bearer {TOKEN}")


def landing(tree):
    return ["rung_finished", "commit_result", event("landing_prepared", landing={"final_tree": tree}), LANDED]


STARTED = event("started", credential_source="injected")
LANDED, FAILED = event("finished", status="landed"), event("finished", status="failed")
GREEN, RED = (event("verification", tree=result, result=result) for result in ("green", "red"))
LANDS = GREEN, *landing("green")
STAGE = event("model_stage", rung="R1", tokens=TOKENS)
TALK = {"fake": True, "script": [{"reply": {"text": "ok"}, "repeat": "always"}]}

table = Table(FILES, fixture="none", time_scale=1)
table.passes("no-build", kogen("true"))
table.passes("landed", rung(RED, repair(5), "anything_else", GREEN, *landing("green"), "cleanup_failure"))
table.passes("witness", build(STARTED, GREEN, *landing("green")[1:]))
table.passes("side-by-side", rung("rung_started", GREEN, "rung_finished", RED, repair(5), *landing("green")))
table.passes("killed", rung(RED))
table.passes("written-by-the-case", {"sh": recording(LANDED)})
table.passes("changed-by-the-case", build(LANDED), {"sh": f"echo >> {RUN}/run.json"})
table.passes("opted-out", build(LANDED), skip_trajectories=["lifecycle"])
table.fails("opted-out-of-another", "final: trajectory lifecycle", build(LANDED), skip_trajectories=["token_totals"])
table.errs("opted-out-of-nothing", "skip_trajectories", kogen("true"), skip_trajectories=["lifecycel"])
table.fails("read-by-the-case", "trajectory lifecycle", build(LANDED), {"sh": f"cat {RUN}/events.jsonl"})
table.fails("plans-again", "[2]: expected rung_started or", rung("plan"))
table.fails("lands-unprepared", "since the Build is after a rung", rung(GREEN, "rung_finished", LANDED))
table.fails("finishes-twice", "no further step", rung(FAILED, FAILED))
table.fails("lands-red", "trajectory verified_landing", rung(RED, *landing("red")))
table.fails("lands-another-tree", "trajectory verified_landing", rung(GREEN, *landing("other")))
table.fails(
    "lands-what-it-does-not-say",
    '"according to": "the origin"',
    build(STARTED, GREEN, *landing("green")[1:], status="landed", landing={"candidate_commit": "{base_sha}"}),
    fixture="empty",
)
table.passes("each-rung-its-own", rung(repair(5), repair(4), event("rung_started", rung="R2"), repair(5, "R2")))
table.passes("landing-repairs", rung(repair(5), event("rung_finished", rung="R1"), "commit_result", repair(5)))
table.fails("allowance-refilled", "[2]: expected a number from 0 to 3, saw 5", rung(repair(5), repair(4), repair(5)))
table.passes("backoff", rung(*map(retry, (1000, 4000, 4000, 16000, 16000, 60000, 30000)), STAGE, retry(2000)))
table.passes("switch", rung(retry(1000, "overload"), "provider_switch", retry(0, "overload"), retry(8000)))
table.passes("after-a-refresh", build("started", "rung_started", retry(4000)))
table.fails("too-soon", "a delay of 2000 to 4000 ms", rung(retry(1500), retry(1999)))
table.fails("too-late", "a delay of 1000 to 2000 ms", rung(retry(1500), STAGE, retry(2001)))
table.fails("landing-delay", "1000, 2000 or 4000", build(STARTED, "commit_result", event("landing_retry", delay_ms=10)))
table.passes("grows", http(turn("a"), turn("a", "b"), turn("a", "b"), turn("x", "y", thread="u"), turn("z")), **TALK)
table.passes("falls-back", http(turn("a", "b"), turn("a", "c", model="other")), **TALK)
table.fails("rewrites", "expected input[1] (user ", http(turn("a", "b"), turn("a", "c", "d")), **TALK)
table.fails("shrinks", "expected input[2] (user ", http(turn("a", "b", "c"), turn("a", "b")), **TALK)
table.passes("adds-up", http(turn("a"), turn("b")), rung(STAGE, STAGE, *LANDS), **TALK)
table.passes("gave-up-a-reply", http(turn("a"), turn("a")), rung(retry(1000), STAGE, *LANDS), **TALK)
table.passes("ran-out-of-time", http(turn("a"), turn("b")), rung(STAGE, FAILED), **TALK)
table.fails("counts-too-few", "the 200 input tokens", http(turn("a"), turn("b")), rung(STAGE, *LANDS), **TALK)
table.fails("counts-too-many", "the 0 to 100 input tokens", http(turn("a")), rung(STAGE, STAGE), **TALK)
table.fails(
    "counts-across-a-reset",
    "the 200 input tokens",
    *(http(turn("a")), {"fake": {"reset": True, "script": TALK["script"]}}, http(turn("b")), rung(STAGE, *LANDS)),
    **TALK,
)
table.fails("prints-a-token", "trajectory no_credentials", http(turn("a")), kogen(f"echo {TOKEN}"), **TALK)
table.fails("journals-a-token", '"in": "events.jsonl', http(turn("a")), rung(event("x", y=TOKEN)), **TALK)
test_the_rules = table.test()


def test_a_suite_must_ask_for_them(tmp_path):
    run = run_cases(tmp_path, {"a": {"fixture": "none", "steps": [build(LANDED)]}})
    assert run.cases["a"]["status"] == "pass"
