"""What an instance finds around it."""

import os
import subprocess

from trials import Table, check, kogen, run_cases, write

table = Table()
NAMES = "env | cut -d= -f1 | grep -v -x -e PWD -e OLDPWD -e SHLVL -e _ | LC_ALL=C sort | xargs"
PLAIN = "LANG LOGNAME PATH SHELL TMPDIR TZ USER\n"
SEAMS = "KOGEN_AUTH_URL KOGEN_CREDENTIAL_STORE KOGEN_PROVIDER_URL"
GIT = "GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM HOME"


def prints(script, text):
    return kogen(script, expect={"exit": 0, "stdout": text})


table.passes("environment", prints(NAMES, f"FLAG {GIT} KOGEN_AUTH_PATH {SEAMS} KOGEN_TIME_SCALE {PLAIN}"))
table.passes(
    "environment-changed",
    prints(NAMES, f"{GIT} {SEAMS} KOGEN_SANDBOX KOGEN_TIME_SCALE {PLAIN}"),
    prints("echo $KOGEN_TIME_SCALE $TZ", "10 {case_id}\n"),
    auth="owned",
    sandbox_unavailable=True,
    time_scale=10,
    env={"FLAG": None, "TZ": "{case_id}"},
)
table.passes("flags", prints('echo $FLAG $KOGEN_TIME_SCALE "${PATH%%:*}"; umask', "a=b 0.00001 {stubs}\n0022\n"))
CONNECT = "import socket; print(socket.socket().connect_ex(('127.0.0.1', {fake_port})) != 0)"
table.passes(
    "no-fake-means-a-dead-port",
    prints("echo $KOGEN_PROVIDER_URL", "http://127.0.0.1:{fake_port}/v1/responses\n"),
    {"run": ["{python}", "-c", CONNECT], "expect": {"stdout": "True\n"}},
)
table.passes(
    "auth-file", check(files={"{auth_path}": {"mode": "600", "json": {"tokens": {"account_id": "acct_kogen_test"}}}})
)
table.passes("identity", prints("git config user.email", "test@kogen.invalid\n"))
table.passes("no-identity", kogen("git config user.email", expect={"exit": 1}), git_identity=False)
table.passes("mise", prints("mise env --json; mise exec x -- echo a b; mise trust", "{}\na b\n"))
table.passes("no-mise", check(files={"{stubs}/mise": False}), stub_mise=False)

# The second of each two rows gets a copy of the first's repositories, when they share a worker.
ROWS = [{}, {}]
SOUND = "git diff-files --quiet && git diff-index --quiet HEAD && git fsck --no-progress && git branch --show-current"
for topology, origin in (("clone", "{case}/origin.git"), ("nonbare", "{case}/origin"), ("single", "{checkout}")):
    remote = prints("git remote get-url origin 2>/dev/null || pwd", f"{origin}\n")
    table.passes(
        topology,
        prints(SOUND, "trunk\n"),
        remote,
        check(refs={"refs/heads/trunk": "{head_sha}"}),
        topology=topology,
        base_branch="trunk",
        rows=ROWS,
    )
table.passes(
    "sha256",
    check(refs={"main": "$hex64"}),
    {"origin_commit": {"delete": ["lib"], "pull": True}},
    check(files={"lib": False}),
    object_format="sha256",
)
CHECKS = "checks/fmt.sh checks/lint.sh checks/setup.sh checks/unit.sh"
KT = f".gitignore .kogen/project.yaml {CHECKS} lib/greet.txt run-acceptance.sh\n"
table.passes("kt-files", prints("git ls-files | xargs; git ls-files -s | cut -c1-6 | uniq", KT + "100644\n"))
table.passes("empty", prints("git ls-files", "README.md\n"), fixture="empty")
table.passes("none", check(files={"{checkout}": False, "{origin}": False}), fixture="none")
table.passes(
    "fixture-changes",
    prints("git ls-files checks x; cat x", "x\n{case}\n"),
    fixture_files={"x": ["{case}"]},
    fixture_remove=["checks"],
)
table.passes(
    "project",
    check(files={".kogen/project.yaml": {"regex": r"\Aname: x\nchecks:\n  - name: lint\n", "not_contains": "fmt"}}),
    project={"name": "x", "fix": None},
)
table.passes(
    "project_yaml", check(files={".kogen/project.yaml": {"text": "a: {case_id}\n"}}), project_yaml=["a: {case_id}"]
)

table.passes(
    "kt-checks",
    write("lib/b.txt", "fine  \nTODO \n"),
    write("test/unit/u.t.sh", "t_good() { echo noise; }\nt_bad() { exit 1; }\n"),
    kogen("sh checks/lint.sh", expect={"exit": 1, "stdout": "lib/b.txt:2:1: error: [lint/todo] b.txt: TODO found\n"}),
    kogen("sh checks/unit.sh", expect={"exit": 1, "stdout": "test/unit/u.t.sh:1:1: error: [kt/test] bad: failed\n"}),
    prints("sh checks/fmt.sh; sh checks/setup.sh; cat lib/b.txt build/ready", "fine\nTODO\n"),
)
LEDGER = {"KOGEN_INTENT_SLUG": "s", "KOGEN_LEDGER_REPORT": "{tmp}/ledger"}
table.passes(
    "kt-acceptance",
    write("a.t.sh", "t_A1() { :; }\nt_A12() { false; }\n"),
    kogen("sh run-acceptance.sh a.t.sh", env=LEDGER, expect={"exit": 1, "stdout": "kt: A1 passed\nkt: A12 failed\n"}),
    kogen("sh run-acceptance.sh nope", env=LEDGER, expect={"exit": 2, "stderr_any": True}),
    check(json_file_lines={"{tmp}/ledger": [{"tag": "s/A1", "test": "A1", "status": "passed"}, {"status": "failed"}]}),
)

PKCE = "&code_challenge=c&code_challenge_method=S256&response_type=code"
AUTHORIZE = "{fake_url}/api/accounts/authorize?redirect_uri={fake_url}/jwks&state=s" + PKCE
LOGGED = check(files={"{stubs}/open.log": {"lines": [AUTHORIZE]}})
FOLLOWED = {"eventually": {"assert": {"fake_oauth": [{"kind": "authorize"}, {"kind": "jwks"}]}, "timeout_s": 60}}
table.passes("browser", kogen(f"xdg-open '{AUTHORIZE}'; kill -9 0"), LOGGED, FOLLOWED, fake=True)
table.fails(
    "browser-off",
    "step 3",
    kogen(f"open '{AUTHORIZE}'", env={"KOGEN_CONFORMANCE_BROWSER": "off"}),
    LOGGED,
    {"eventually": FOLLOWED["eventually"] | {"timeout_s": 0.3}},
    fake=True,
)

test_world = table.test("--env", "FLAG=a=b", "--time-scale", "0.00001", "--jobs", "1")


def test_a_verdict_does_not_depend_on_the_host(tmp_path):
    """An awkward workdir inside a repository, a strict umask, an odd git and locale, and an ignored SIGINT."""
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / "gitconfig").write_text("[commit]\ngpgsign = true\n[init]\ndefaultBranch = odd\n")
    env = os.environ | {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"), "GIT_DIR": "/nope", "LC_ALL": "C"}
    env |= {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    steps = [
        {"sh": "test -d {checkout}", "expect": {"stdout_not_regex": "{checkout}"}},
        kogen("git rev-parse 2>/dev/null", cwd="nowhere", expect={"exit": 128}),
        kogen("kill -INT $$; echo survived", expect={"exit": 130}),
        kogen("echo é", expect={"stdout": "é\n"}),
        check(files={"lib/greet.txt": {"mode": "644"}}),
    ]

    def hostile():
        import signal

        os.umask(0o077)
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    for name in ("plain", "my (naïve) folder+"):
        run = run_cases(tmp_path / name, {"case": {"steps": steps}}, env=env, preexec_fn=hostile)
        assert run.process.returncode == 0, run.process.stdout + run.process.stderr


def test_a_case_that_fails_for_want_of_mix_is_skipped(tmp_path):
    scripts = {"wants-it": "mix compile", "fails-anyway": "exit 1"}
    cases = {name: {"fixture": "exunit-hello", "steps": [kogen(s, expect={"exit": 0})]} for name, s in scripts.items()}
    run = run_cases(tmp_path, cases, "--path", tmp_path)
    assert {name: case["status"] for name, case in run.cases.items()} == {"wants-it": "skip", "fails-anyway": "fail"}
