"""What must hold of the bundled suite as a whole. `.ci/run` also runs all of it, and its mutants."""

import shutil
import subprocess

import pytest

from trials import COMMAND, ROOT, needs_linux, require, run_suite

BUNDLED = ROOT / "cases"


def assert_smoke_passes(run):
    assert run.process.returncode == 0, run.process.stdout
    assert sum(case["status"] == "pass" for case in run.cases.values()) == len(run.cases) >= 10


def test_the_control_passes_the_smoke_cases(tmp_path):
    assert_smoke_passes(run_suite(BUNDLED, tmp_path, "--control", "--tag", "smoke", kogen=None))


@needs_linux
@pytest.mark.slow
def test_and_does_so_on_a_host_that_allows_no_namespace(tmp_path):
    require(shutil.which("unshare"), "unshare")
    deny = 'for kind in user mnt net; do echo 0 >/proc/sys/user/max_${kind}_namespaces; done; ! unshare -U true && "$@"'
    run = [COMMAND, "run", "--control", "--tag", "smoke", "--require-complete", "--workdir", tmp_path]
    done = subprocess.run(["unshare", "-Ur", "sh", "-c", deny, "sh", *run], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("program", ["exit 0", "exit 1", "echo lorem ipsum; exit 2"])
def test_no_case_passes_a_program_that_is_no_kogen(tmp_path, program):
    (executable := tmp_path / "program").write_text(f"#!/bin/sh\n{program}\n")
    executable.chmod(0o755)
    cases = run_suite(BUNDLED, tmp_path, "--quiet", kogen=executable).cases.values()
    judged = [case for case in cases if case["scope"] == "implementation" and case["status"] != "skip"]
    assert len(judged) >= 300
    assert [case["id"] for case in judged if case["status"] != "fail"] == []
