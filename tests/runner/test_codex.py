"""A real agent that is not ours passes its example suite, with no network but loopback."""

import socket

import pytest

from trials import ROOT, require, run_suite

CODEX = ROOT / ".tools" / "node" / "node_modules" / ".bin" / "codex"
SUITE = ROOT / "cases" / "examples" / "codex"


@pytest.mark.slow
def test_the_codex_cli_passes(tmp_path):
    require(CODEX.exists(), "the Codex CLI; run scripts/install-clients")
    require([name for _, name in socket.if_nameindex()] == ["lo"], "a loopback-only network; use scripts/offline")
    run = run_suite(SUITE, tmp_path, "--require-complete", kogen=CODEX)
    assert run.process.returncode == 0, run.process.stdout
    assert len(run.cases) == 4


def test_a_program_that_does_nothing_does_not(tmp_path):
    assert {case["status"] for case in run_suite(SUITE, tmp_path, kogen="true").cases.values()} == {"fail"}
