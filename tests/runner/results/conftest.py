import os

import pytest

from trials import check, http, kogen, request, run_cases, user

TOKEN = "a-long-bearer-token-" + "0123456789" * 300
NASTY = r"<img src=x onerror=alert(1)>]]></pre>\033[2J\000\377\342\200\256 ##[error]x\n::error::y"
CASES = {
    "passes": {"title": "A quick one", "spec": ["§1.1"], "steps": [kogen("true", expect={"exit": 0})]},
    "slow": {"profile": "state", "spec": ["§2.1"], "steps": [{"sleep": 0.3}, check(vars={})]},
    "skips": {"steps": [{"skip_if": {"platform": ["linux", "darwin"], "reason": "not here"}}]},
    "errs": {"profile": "state", "steps": [{"wait": "nobody"}]},
    "prints <b>": {
        "title": "<script>alert(1)</script>",
        "spec": ["§1.1"],
        "steps": [kogen(f"printf 'one\\n{NASTY}\\nthree\\n'", expect={"stdout": "one\ntwo\nthree\n"})],
    },
    "leaks": {
        "fake": True,
        "spec": ["§4.6"],
        "script": [{"id": "hello", "reply": {"text": "hi"}, "side_effect_sh": "true"}],
        "steps": [
            http(*[request({"input": [user("hi")]}, authorization=f"Bearer {TOKEN}")] * 2),
            kogen(f"echo $MY_SECRET; cat $KOGEN_AUTH_PATH; echo; echo {TOKEN}", expect={"stdout": "x"}),
        ],
    },
}


@pytest.fixture(scope="session")
def mixed(tmp_path_factory):
    """One run with every kind of outcome and of report, as on GitHub Actions."""
    folder = tmp_path_factory.mktemp("mixed")
    flags = (
        "--junit",
        folder / "r" / "junit.xml",
        "--html",
        folder / "r" / "page.html",
        "--env",
        "MY_SECRET=hunter2hunter2",
    )
    env = os.environ | {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(folder / "summary.md")}
    cases = {name: case | {"fixture": "none"} for name, case in CASES.items()}
    run = run_cases(
        folder,
        cases,
        *flags,
        "--time-scale",
        "1",
        files={"data/clauses.json": ["§1.1", "§2.1", "§3.1", "§4.6"]},
        env=env,
    )
    run.folder, run.junit, run.page, run.summary = folder, flags[1], flags[3], folder / "summary.md"
    return run
