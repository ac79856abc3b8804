"""`run`, `list` and `summary`, as a user calls them."""

import json
import os
import pty
import subprocess

import pytest

from trials import COMMAND, Table, check, cli, http, kogen, request, run_cases, write_suite

PASSES = {"fixture": "none", "spec": ["§1.1"], "steps": [kogen("true", expect={"exit": 0})]}
FAILS = {
    "fixture": "none",
    "steps": [kogen("exit {row.n}", expect={"exit": 0})],
    "rows": [{"n": 0}, {"n": 3, "label": "x"}],
}


def test_the_results_file(tmp_path):
    cases = {
        "good": PASSES,
        "bad": FAILS,
        "broken": b'{"id": "broken",\n]',
        "later": {"status": "unimplemented", "reason": "soon"},
        "needy": PASSES | {"needs": ["cc"]},
    }
    run = run_cases(tmp_path, cases, "--skip-needs", "cc")
    assert run.process.returncode == 1
    published = "kind suite suite_version kogen platform git started time_scale profiles workdir spec_revision"
    assert run.meta.keys() >= {*published.split(), "implementation_sha256"}
    assert run.meta["complete"] is True
    statuses = {name: case["status"] for name, case in run.cases.items()}
    assert statuses == {"good": "pass", "bad": "fail", "broken": "error", "later": "unimplemented", "needy": "skip"}
    bad = run.cases["bad"]
    assert bad["instances"] == {"total": 2, "passed": 1, "skipped": 0, "errors": 0}
    assert bad["failures"] == [
        {"instance": "2:x", "messages": ["step 1 (run kogen -c 'exit 3'): exit status: expected 0, saw 3"]}
    ]
    assert "broken.json:2:1: not valid JSON" in run.said("broken")
    assert sorted(path.name for path in run.path.parent.iterdir()) == ["bad.2", "results.jsonl"]
    assert bad["workdirs"] == [str(run.path.parent / "bad.2")]
    assert "\x1b" not in run.process.stdout


def test_a_failure_says_what_where_and_what_to_try(tmp_path):
    script = [{"id": "fix", "expect": {"input_contains": "exit 0"}, "reply": {"text": "x"}}]
    steps = [http(request({"input": "exit 127"})), kogen(r"printf '\033[2Jboo\n'; exit 4", expect={"exit": 0})]
    run = run_cases(
        tmp_path, {"c": {"fixture": "none", "fake": True, "script": script, "steps": steps}}, "--env", "KEY=hush"
    )
    lines = run.process.stdout.splitlines()
    assert lines[0].startswith("FAIL c   step 2: kogen -c ")
    assert lines[1:5] == [
        '  request 1 (unknown, turn 1) matched no script step. Nearest: "fix"',
        '    input_contains  expected "exit 0"   saw "exit 127"',
        "  exit status: expected 0, saw 4",
        "  stdout | \\x1b[2Jboo",
    ]
    assert lines[5].startswith("  rerun:  kogen-conformance run --kogen /bin/sh --suite ")
    assert "hush" not in run.process.stdout
    kept = json.loads((run.path.parent / "c" / "fake-requests.json").read_text())
    assert kept.keys() == {"requests", "oauth", "remaining", "side_effects", "earlier_requests", "earlier_oauth"}
    assert "matched no script step" in run.cases["c"]["hints"][0]


def test_an_existing_folder_is_never_removed(tmp_path):
    (precious := tmp_path / "work" / "good" / "precious").mkdir(parents=True)
    assert run_cases(tmp_path, {"good": PASSES}).process.returncode == 0
    kept = run_cases(tmp_path, {"good": PASSES}, "--keep").cases["good"]["workdirs"]
    assert precious.is_dir()
    assert kept == [f"{precious.parent}-again-2"]


def test_a_serial_case_runs_alone_after_the_others(tmp_path):
    log = tmp_path / "log"
    step = kogen(f"echo begin {{case_id}} >>{log}; sleep 0.1; echo end >>{log}")
    alone = {"fixture": "none", "serial": True, "rows": [{}, {}], "steps": [step]}
    run_cases(tmp_path, {"a": alone, "b": {"fixture": "none", "steps": [step]}}, "--jobs", "3")
    assert log.read_text().split("\n") == ["begin b", "end", "begin a", "end", "begin a", "end", ""]


@pytest.mark.parametrize(("profile", "status"), [("cli", 1), ("exunit", 0)])
def test_require_complete(tmp_path, profile, status):
    cases = {"needy": PASSES | {"needs": ["elixir"], "profile": profile}}
    assert run_cases(tmp_path, cases, "--path", tmp_path).process.returncode == 0
    run = run_cases(tmp_path, cases, "--path", tmp_path, "--require-complete")
    assert (run.process.returncode, run.cases["needy"]["reason"]) == (status, "needs elixir on PATH")


def test_the_verdict(tmp_path):
    offline = PASSES | {"scope": "measurement-boundary"}
    cases = {"a": PASSES, "b": PASSES | {"profile": "format"}, "c": offline, "d": FAILS | {"profile": "exunit"}}
    files = {"data/clauses.json": ["§1.1", "§1.2"]}

    def summary(*flags):
        return cli("summary", run_cases(tmp_path, cases, *flags, files=files).path).stdout

    whole = summary()
    assert "Verdict: conformant on this host (all 2 required" in whole
    assert "covers: §1.2\n" in whole
    assert "offline (not counted)" in whole
    assert "Verdict: incomplete" in summary("--case", "a,c")
    cli("lint", "--suite", tmp_path / "suite", "--lock")
    cases["a"] = PASSES | {"title": "edited"}
    assert "differs from its lock file" in summary()
    cases["a"] = FAILS
    assert "Verdict: not conformant" in summary()


@pytest.mark.parametrize("wrapped", [False, True])
def test_expectations_group_failures(tmp_path, wrapped):
    classes = {"known": {"class": "harness", "note": "x"}, "fixed": {"class": "bug"}}
    (path := tmp_path / "known.json").write_text(json.dumps({"cases": classes, "about": "x"} if wrapped else classes))
    run = run_cases(tmp_path, {"known": FAILS, "fixed": PASSES, "new": FAILS}, "--quiet")
    assert "FAIL" not in run.process.stdout
    printed = cli("summary", run.path, "--expectations", path).stdout
    for line in ("Not passing, harness (1): known", "Not passing, unclassified (1): new", "but passing (1): fixed"):
        assert line in printed


def test_a_terminal_gets_a_progress_bar(tmp_path):
    suite, (ours, theirs) = write_suite(tmp_path / "suite", {"good": PASSES}), pty.openpty()
    argv = [COMMAND, "run", "--kogen", "/bin/sh", "--suite", suite, "--workdir", tmp_path]
    subprocess.run(argv, stdout=theirs, env=os.environ | {"TERM": "xterm", "LANG": "C.UTF-8"}, check=True, timeout=120)
    os.write(theirs, b"END")
    shown = b""
    while not shown.endswith(b"END"):
        shown += os.read(ours, 65536)
    assert b"1/1" in shown and "━".encode() in shown and b"Verdict" in shown


def test_list(tmp_path):
    suite = write_suite(tmp_path, {"good": PASSES | {"title": "T"}, "other": PASSES | {"profile": "build"}})
    assert cli("list", "--suite", suite).stdout.split() == ["good", "cli", "T", "other", "build"]
    listed = json.loads(cli("list", "--suite", suite, "--json", "--profile", "cli").stdout)
    assert listed == {"id": "good", "profile": "cli", "title": "T", "spec": ["§1.1"], "file": "cases/cli/good.json"}


def test_a_suite_for_another_agent(tmp_path):
    manifest = {
        "command": "agent",
        "profiles": ["talk"],
        "env": {"URL": "{fake_url}"},
        "role_markers": {"critic": "Find fault."},
        "journal": {"glob": "{home}/logs/*.jsonl", "event_field": "type"},
    }
    logs = """mkdir ~/logs; echo '{"type": "hi"}' >~/logs/1.jsonl; printf "$URL$KOGEN_AUTH_URL "; echo noise >&2"""
    steps = [
        {"run": ["agent", "-c", logs], "expect": {"stdout": "{fake_url} "}},
        http(request({"instructions": "Find fault.", "input": "x"})),
        check(events={"count": {"hi": 1}}, fake_request_count={"critic": 1}, files={"README.md": True}),
    ]
    case = {"profile": "talk", "script": [{"expect": {"role": "critic"}, "reply": {"text": "x"}}], "steps": steps}
    run = run_cases(tmp_path, {"c": case}, "--impl", "/bin/sh", kogen=None, files={"suite.json": manifest})
    assert run.process.returncode == 0, run.process.stdout


@pytest.mark.parametrize(
    ("argv", "saying"),
    [
        ("run", "either --kogen PATH"),
        ("run --control --kogen /bin/sh", "either --kogen PATH"),
        ("run --kogen ./nope", "no such executable"),
        ("run --kogen notes", "not executable"),
        ("run --control --suite nope", "no such suite folder"),
        ("run --control --suite .", "no cases here"),
        ("run --control --profile biuld", 'did you mean "build"'),
        ("run --control --time-scale nan", "above 0"),
        ("run --control --env A", "not NAME=VALUE"),
        ("run --control --skip-needs elixr", 'did you mean "elixir"'),
        ("run --control --workdir notes/x", "Not a directory"),
        ("run --control --expectations notes", "notes:1:1: not valid JSON"),
        ("summary torn", "torn:2:"),
        ("summary status", 'status:2: status: unknown value "pas"; did you mean "pass"?'),
        ("summary future", "needs a newer"),
        ("summary nope", "no such file"),
        ("sumary", 'did you mean "summary"'),
    ],
)
def test_a_bad_call_gets_one_message(tmp_path, argv, saying):
    (tmp_path / "notes").write_text("hello")
    (tmp_path / "torn").write_text('{"kind": "meta"}\n{"id": "a", "pro')
    (tmp_path / "status").write_text('{"kind": "meta"}\n{"id": "a", "profile": "cli", "status": "pas"}')
    (tmp_path / "future").write_text('{"kind": "meta", "results_version": 999}')
    done = cli(*argv.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert saying in done.stderr
    assert "Traceback" not in done.stderr


broken = Table(fixture="none")
broken.errs(
    "case-key",
    'case-key.json: unknown key "allow_remainng"; did you mean "allow_remaining"?',
    kogen("true"),
    allow_remainng=True,
)
broken.errs("step-kind", 'step 2: unknown kind of step "asert"; did you mean "assert"?', kogen("true"), {"asert": {}})
broken.passes("sorted-keys", {"capture": {"x": "a"}, "expect": {"exit": 0}, "run": ["kogen", "-c", "echo a"]})
broken.errs(
    "expect-key",
    'step 1 (run): expect: unknown key "stdot"; did you mean "stdout"?',
    kogen("true", expect={"stdot": ""}),
)
broken.errs("file-key", 'files["a"]: unknown key "txt"; did you mean "text"?', check(files={"a": {"txt": ""}}))
broken.errs("operator", 'did you mean "$contains"', check(events={"all": {"$contain": []}}))
broken.errs("regex", "does not compile", kogen("true", expect={"stdout_lines": ["~("]}))
broken.errs("oracle-kind", 'did you mean "audit"', check(v13={"kind": "adit"}))
broken.errs("script-key", 'did you mean "reply"', kogen("true"), fake=True, script=[{"replay": {}}])
broken.errs("script-without-a-fake", "never be served", kogen("true"), script=[{"reply": {"text": ""}}])
broken.errs("fixture", 'did you mean "empty"', kogen("true"), fixture="emty")
broken.errs(
    "in-one-row", "row 2:2: step 1 (run): expect", kogen("true", expect="{row.e}"), rows=[{"e": {}}, {"e": {"x": 1}}]
)
broken.errs("no-steps", "length >= 1")
broken.passes("the-others-still-run", kogen("true"))
test_a_broken_case = broken.test()
