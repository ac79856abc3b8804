"""`--gate`, `-x` and `--failed`."""

import json

import pytest

from kogen_runner.results.file import Results
from kogen_runner.results.gate import decide
from kogen_runner.results.model import CaseResult, Meta
from trials import cli, kogen, run_cases, run_suite

CASES = {
    name: {"fixture": "none", "time_scale": 1, "steps": [kogen(f"exit {status}", expect={"exit": 0})]}
    for name, status in {"a": 0, "b": 1, "c": 1, "d": 0}.items()
}


@pytest.mark.parametrize(
    ("status", "listed", "green"),
    [
        ("pass", None, True),
        ("pass", "bug", False),
        ("fail", None, False),
        ("fail", "bug", True),
        ("fail", "unclassified", False),
        ("error", "bug", False),
        ("skip", "bug", True),
    ],
)
def test_the_decision(status, listed, green):
    cases, classes = [CaseResult(id="a", profile="cli", status=status)], {"a": listed} if listed else {}
    assert decide(Results(Meta(complete=True), cases), classes).green == green
    assert not decide(Results(Meta(complete=False), cases), classes).green
    assert not decide(Results(Meta(complete=True, selected=["a", "lost"]), cases), classes).green


def expecting(folder, *names):
    (folder / "known.json").write_text(json.dumps({name: {"class": "bug"} for name in names}))
    return "--gate", "--expectations", folder / "known.json"


def test_the_gate_decides_the_exit_status_but_not_the_verdict(tmp_path):
    run = run_cases(tmp_path, CASES, *expecting(tmp_path, "b", "c"))

    assert run.process.returncode == 0
    assert "not conformant" in run.process.stdout
    stale = cli("summary", run.path, *expecting(tmp_path, "a", "b", "c"))
    assert (stale.returncode, stale.stdout.splitlines()[-1][-7:]) == (1, "file: a")
    assert cli("run", "--control", "--gate").returncode == 2


def test_x_stops_at_the_first_failure_that_counts_and_failed_takes_up_the_failures(tmp_path):
    waits = {"fixture": "none", "steps": [kogen("sleep 600", timeout=600)]}
    run = run_cases(tmp_path, CASES | {"d": waits}, "-x", "-j", "1", *expecting(tmp_path, "b"))

    assert (run.process.returncode, list(run.cases), run.meta["complete"]) == (1, ["a", "b", "c"], False)

    again = run_suite(tmp_path / "suite", tmp_path, "--failed", run.path)
    assert sorted(again.cases) == ["b", "c"]
    nothing = cli("run", "--suite", tmp_path / "suite", "--control", "--failed", again.path, "--case", "a")
    assert (nothing.returncode, "none of the cases that failed" in nothing.stderr) == (2, True)
