"""Each step, where it does its job and where it must fail or err."""

import sys

from kogen_runner.steps.table import STEPS
from trials import Table, check, http, kogen, request, write

FILES = {
    "cases/_templates/intents/demo/intent.md": "title {case}\n",
    "cases/_templates/intents/demo/test.t.sh": "t_A1() { :; }\n",
    "cases/_templates/note.txt": "{case_id}",
}
table = Table(FILES)


def text(path, expected):
    return check(files={path: {"text": expected}})


def subjects(*expected, where="origin"):
    return check(git=[{"args": ["log", "--format=%s", "main"], "in": where, "stdout_lines": [*expected, "~Initial.*"]}])


table.passes("write-expands", write("a/b", "{case_id} {path}"), text("a/b", "write-expands {path}"))
table.passes("write-verbatim", write("f", "{case_id}", expand=False), check(files={"f": {"regex": "^.case_id.$"}}))
table.passes("write-lines-crlf", {"write": {"path": "f", "text": ["a", "b"], "crlf": True}}, text("f", "a\r\nb\r\n"))
table.passes(
    "write-append-mode",
    write("f", "a"),
    write("f", "b", append=True, mode="600"),
    check(files={"f": {"text": "ab", "mode": "600"}}),
)
table.passes(
    "write-b64-in",
    {"write": {"path": "f", "in": "home", "b64": "/wA="}},
    check(files={"{home}/f": {"bytes_b64": "/wA="}}),
)
table.passes("write-from", {"write": {"path": "f", "from": "note.txt"}}, check(files={"f": {"contains": "case_id"}}))
table.passes(
    "write-from-expanded",
    {"write": {"path": "f", "from": "note.txt", "expand": True}},
    text("f", "write-from-expanded"),
)
table.passes(
    "write-replaces-a-link",
    {"symlink": {"path": "l", "target": "lib/greet.txt"}},
    write("l", "x"),
    text("lib/greet.txt", "Hello!\n"),
)
table.errs("write-unresolved", "{var:x}", write("f", "{var:x}"))
table.passes("remove", {"remove": "lib"}, {"remove": {"path": "nope", "in": "home"}}, check(files={"lib": False}))
table.errs("remove-outside", "outside the case folder", {"remove": "{case}/../results.jsonl"})
table.errs("symlink-over-a-folder", "lib", {"symlink": {"path": "lib", "target": "x"}})

INTENT, TEST = ".kogen/intents/demo/intent.md", ".kogen/acceptance/demo.t.sh"
table.passes(
    "intent",
    {"intent": "demo"},
    check(files={INTENT: {"regex": "title .case.$"}, TEST: True}),
    subjects("Add demo Intent", where="checkout"),
    subjects(),
)
table.passes(
    "intent-options",
    {
        "intent": {
            "slug": "x",
            "template": "demo",
            "replace": {"title": "T"},
            "test": False,
            "message": "M",
            "push": True,
        }
    },
    check(files={".kogen/intents/x/intent.md": {"regex": "^T "}, ".kogen/acceptance": False}),
    subjects("M"),
)
table.passes(
    "intent-uncommitted",
    {"intent": {"slug": "x", "intent_text": "i", "test_text": "t", "commit": False}},
    text(".kogen/acceptance/x.rb", "t"),
    subjects(where="checkout"),
    project={"acceptance": {"ext": ".rb"}},
)
table.errs("intent-unknown", 'did you mean "demo"', {"intent": "dem"})
table.passes(
    "commit-paths",
    write("a", ""),
    write("b", ""),
    {"commit": {"message": "M", "paths": ["a"], "push": True}},
    subjects("M"),
    check(checkout_clean=False),
)
table.errs("commit-nothing", "git commit", {"commit": "M"})
table.passes("push-refspec", {"push": "HEAD:refs/heads/side"}, check(refs={"refs/heads/side": "{head_sha}"}))
table.errs("push-refused", "git push", {"origin_commit": {}}, {"commit": {"allow_empty": True}}, {"push": True})
MOVE = {"files": {"new/f": ["x"]}, "delete": ["checks"]}
for topology in ("clone", "nonbare", "single"):
    table.passes(f"push-{topology}", write("a", ""), {"commit": "M"}, {"push": True}, subjects("M"), topology=topology)
    moved = check(files={"new/f": {"text": "x\n"}, "checks": False}, checkout_clean=True)
    table.passes(
        f"origin_commit-{topology}",
        {"origin_commit": MOVE | {"pull": True}},
        moved,
        subjects("Move the base"),
        topology=topology,
    )
table.passes("origin_commit-leaves-the-checkout", {"origin_commit": MOVE}, subjects(where="checkout"))
table.errs("origin_commit-diverged", "git pull", {"commit": {"allow_empty": True}}, {"origin_commit": {"pull": True}})
table.fails("snapshot-without-a-repository", "a folder", {"snapshot": "s"}, fixture="none")

table.passes(
    "git",
    {"git": ["hash-object", "--stdin"], "in": "origin", "stdin": "", "capture": {"h": "^...."}},
    check(vars={"h": "e69d"}),
)
table.fails("git-must-exit-0", "exit status", {"git": ["show", "nope"], "expect": {"stdout": ""}})
table.passes(
    "sh",
    {"sh": 'test "$PWD $CHECKOUT $STATE_ROOT $KOGEN" = "{home} {checkout} {state_root} /bin/sh"', "in": "home"},
    {"sh": "exit 4", "expect": {"exit": 4}},
)
table.fails("sh-must-exit-0", "exit status", {"sh": "echo a; false", "expect": {"stdout": "a\n"}})
table.fails("sh-timeout", "timed out", {"sh": "sleep 600", "timeout": 0.05, "expect": {"exit": 137}})
table.passes(
    "run-options",
    kogen(
        'echo "$PWD $A ${TZ-none} ${USER-none}"; cat',
        cwd="tmp",
        env={"A": "{base}", "TZ": None},
        unset_env=["USER"],
        stdin="in\n",
        expect={"stdout": "{tmp} main none none\nin\n"},
    ),
)
table.passes(
    "run-stdin",
    kogen("cat", expect={"stdout": ""}),
    kogen("cat", stdin_b64="eAo=", expect={"stdout": "x\n"}),
    kogen("true", stdin="x" * 300_000),
)
table.passes(
    "run-nowhere",
    kogen("pwd; ! git rev-parse 2>/dev/null", expect={"exit": 0, "stdout": "{nowhere}\n"}),
    fixture="none",
)
table.fails("run-timeout", "timed out", kogen("sleep 600", timeout=0.05))
table.fails("run-capture-misses", "for the variable x", kogen("echo a", capture={"x": "b"}))
table.errs("run-unknown-program", "cannot start", {"run": ["no-such-program"]})

APPROVE = 'echo "approved $2 $3 (approval 0123abcd); it is queued"'  # /bin/sh runs the file named `intent`.
table.passes(
    "approve",
    write("intent", APPROVE),
    {"approve": "demo", "capture": {"h": r"demo (\w+)"}},
    check(vars={"h": "{hash8:demo}"}),
)
table.passes(
    "approve-options",
    write("intent", "echo $4; exit 1"),
    {"approve": {"args": ["--by"], "expect": {"stdout": "--by\n"}}},
)
table.fails("approve-needs-its-line", "to match", write("intent", "echo fine"), {"approve": "demo"})

TRAP = "trap 'echo caught; exit 7' INT; echo ready; while :; do sleep 0.01; done"
READY = {"stdout_contains": "ready"}
table.passes(
    "signal-beside-run",
    kogen(TRAP, signal={"when": READY}, expect={"exit": 7, "stdout": "ready\ncaught\n"}),
    check(vars={"signal_ms": r"~\d{13}"}),
)
table.passes(
    "signal-group",
    kogen("sleep 600; :", background="b"),
    {"signal": {"name": "b", "sig": "KILL", "target": "group", "after_s": 0}},
    {"wait": {"name": "b", "expect": {"exit": 137}}},
)
table.fails("signal-moment-never-comes", "every process exit", kogen("true", signal={"when": READY}))
table.errs("signal-unknown-name", 'as "b"', {"signal": {"name": "b"}})
BACKGROUND = kogen("echo ready; touch done; exit 3", background="b", expect={"exit": 0})
table.pair(
    "wait",
    [BACKGROUND],
    {"wait": {"name": "b", "expect": {"exit": 3}, "capture": {"x": "r"}}},
    {"wait": {"name": "b", "expect": {"exit": 0}}},
)
table.fails("wait-timeout", "timed out", kogen("sleep 600", background="b"), {"wait": {"name": "b", "timeout": 0.05}})
table.pair("until-file", [BACKGROUND], {"wait_until": {"file_exists": "do*"}}, {"wait_until": {"file_exists": "nope*"}})
table.pair(
    "until-stdout",
    [BACKGROUND],
    {"wait_until": READY | {"name": "b"}},
    {"wait_until": {"stdout_contains": "no", "name": "b"}},
)
table.pair(
    "until-event", [{"synthetic_run": {}}], {"wait_until": {"event": "finished"}}, {"wait_until": {"event": "plan"}}
)
HANGS = kogen("sleep 600", background="h")
table.pair(
    "until-exited",
    [BACKGROUND, HANGS],
    {"wait_until": {"exited": "b"}},
    {"wait_until": {"exited": "h", "timeout_s": 0.05}},
)
ASKS = {"fake": True, "allow_unmatched": True}
table.pair(
    "until-requests",
    [http(request({}), background="c")],
    {"wait_until": {"fake_requests": 1}},
    {"wait_until": {"fake_requests": 1, "role": "planner"}},
    **ASKS,
)
SLOW = kogen("sleep 0.1; touch late; sleep 600", background="b")
table.pair(
    "eventually",
    [SLOW],
    {"eventually": {"assert": {"files": {"late": True}}, "timeout_s": 60}},
    {"eventually": {"assert": {"files": {"never": True}}, "timeout_s": 0.05}},
)
table.passes("sleep", kogen("sleep 0.2", background="b"), {"sleep": 0.01}, {"wait": "b"})
table.errs("sleep-negative", ">= 0", {"sleep": -1})

table.passes(
    "capture",
    kogen("echo a=1; echo b=2"),
    {"capture": {"vars": {"a": "^a=(.)", "b": "^b.*"}}},
    {"capture": {"from": "file", "path": "lib/greet.txt", "var": "f"}},
    {"capture": {"from": "git", "in": "origin", "args": ["branch"], "var": "g", "regex": r"\w+"}},
    check(vars={"a": "1", "b": "b=2", "f": "Hello!\n", "g": "main"}),
)
table.fails("capture-missing-file", "no such file", {"capture": {"from": "file", "path": "nope", "var": "f"}})
STEP = {"id": "one", "reply": {"text": "x"}}
table.passes(
    "fake",
    http(request({})),
    {"fake": {"reset": True, "script": [STEP], "append": [STEP | {"id": "two"}], "config": {"provider": "grok"}}},
    check(fake_request_count=0, fake_remaining=["one", "two"]),
    http(request("", "/.well-known/openid-configuration", "GET"), expect={"stdout_contains": "auth.x.ai"}),
    fake=True,
    script=[{"reply": {"text": "before the reset"}}],
    allow_remaining=True,
)
table.fails("fake-without-a-fake", "without a fake", {"fake": {"reset": True}})
table.errs("fake-misspelt-setting", 'did you mean "expires_in"', {"fake": {"config": {"expire_in": 1}}})
EXPIRED = "import base64,json,os,time; t=json.load(open(os.environ['KOGEN_AUTH_PATH']))['tokens']['access_token']; print(json.loads(base64.urlsafe_b64decode(t.split('.')[1]+'=='))['exp'] < time.time())"  # noqa: E501
IS_EXPIRED = [{"run": ["{python}", "-c", EXPIRED], "expect": {"stdout": f"{answer}\n"}} for answer in (True, False)]
table.pair("auth", [IS_EXPIRED[1], {"auth": {"expired": True}}], *IS_EXPIRED)
table.add("skip_if", "skip", [{"skip_if": {"platform": sys.platform}}, {"sh": "false"}])
table.fails(
    "skip_if-elsewhere",
    "exit status",
    {"skip_if": {"platform": "darwin" if sys.platform == "linux" else "linux"}},
    {"sh": "false"},
)

PAST = {"synthetic_run": {"slug": "demo", "run_id": "f" * 32, "reason": "why", "candidate_diff": "d", "mtime_ms": 5000}}
table.passes(
    "synthetic_run",
    PAST,
    {"sh": "find '{run_dir:demo}' -name run.json -mtime +999 | grep -q ."},
    check(
        run_json={"slug": "demo", "match": {"schema": 2, "status": "failed", "approval_sha256": "{hash64:demo}"}},
        events={"slug": "demo", "all": [{"base_sha": "{base_sha}"}, {"reason": "why", "verdict": "none"}]},
        files={"{run_dir:demo}/candidate.diff": {"mode": "600"}},
    ),
)
table.pair(
    "synthetic_run-running",
    [{"synthetic_run": {"status": "running"}}],
    check(events={"last": "started"}),
    check(events={"last": "finished"}),
)

test_step = table.test()


def test_every_step_is_tried_where_it_holds_and_where_it_does_not():
    def kinds(passing):
        cases = (case for name, case in table.cases.items() if (table.wanted[name][0] == "pass") == passing)
        return {next(iter(step)) for case in cases for step in case["steps"]}

    elsewhere = {"cache_replay", "preservation_fault"}  # tests/runner/kogen
    assert kinds(False) | elsewhere == set(STEPS)
    assert kinds(True) | elsewhere | {"snapshot", "skip_if"} == set(STEPS)
