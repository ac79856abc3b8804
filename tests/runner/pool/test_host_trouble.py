"""What is wrong with the host is a harness error with its cause: never a pass, never the implementation's failure."""

import json
import shutil
import subprocess

import pytest

from trials import COMMAND, http, kogen, needs_linux, request, require, run_cases, write_suite

FAILS = kogen("false", expect={"exit": 0})


@needs_linux
@pytest.mark.slow
def test_a_full_disk(tmp_path):
    require(shutil.which("unshare"), "unshare")
    fills = kogen("head -c 99999999 /dev/zero >{tmp}/big 2>/dev/null", expect={"exit": 0})
    suite = write_suite(tmp_path / "suite", {"a-fills-it": {"steps": [fills]}, "b-finds-it-full": {"steps": [FAILS]}})
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', disk]
    run = [COMMAND, "run", "--suite", suite, "--kogen", "/bin/sh", "--jobs", "1", "--workdir", disk]
    done = subprocess.run([*mounted, *run, "--out", tmp_path / "out"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    first, second = (json.loads(line) for line in (tmp_path / "out").read_text().splitlines()[1:])
    assert first["status"] == second["status"] == "error"
    assert "is full" in first["failures"][0]["harness_error"]
    assert "No space left" in second["failures"][0]["harness_error"]


def test_a_results_file_that_cannot_be_written(tmp_path):
    suite = write_suite(tmp_path, {"a": {"steps": [kogen("true")]}})
    done = subprocess.run(
        [COMMAND, "run", "--suite", suite, "--kogen", "true", "--out", tmp_path / "cases/cli/a.json/x"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "a.json" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_a_vanished_workdir(tmp_path):
    cases = {"a": {"fixture": "none", "steps": [kogen(f"rm -r {tmp_path}/work"), FAILS]}, "b": {"steps": [FAILS]}}
    suite, out = write_suite(tmp_path / "suite", cases), tmp_path / "out"
    run = [COMMAND, "run", "--suite", suite, "--kogen", "/bin/sh", "--jobs", "1", "--workdir", tmp_path / "work"]
    done = subprocess.run([*run, "--out", out], capture_output=True, text=True)
    assert done.returncode == 1
    assert [json.loads(line)["status"] for line in out.read_text().splitlines()[1:]] == ["error", "error"]
    assert subprocess.run(run, capture_output=True, text=True).stderr.endswith("vanished during the run\n")


def test_a_stalled_host(tmp_path):
    freeze = kogen("kill -STOP $PPID; sleep 1; kill -CONT $PPID; sleep 0.2")
    case = {"fixture": "none", "fake": True, "script": [{"reply": {"text": ""}}]}
    run = run_cases(tmp_path, {"a": case | {"steps": [http(request({})), freeze, FAILS]}}, "--time-scale", "0.01")
    assert run.cases["a"]["status"] == "error"
    assert "too slow for the time scale 0.01" in run.said("a")
