"""`diff` and the trajectory rules on a sample of the bundled suite, with the control, its variants and its mutants."""

import json

import pytest

from kogen_runner.kogen.trajectories import RULES
from kogen_runner.proof.patches import Mutant, Variant, build_control, read_patches
from kogen_runner.suite.folder import BUNDLED, open_suite
from trials import cli, run_suite

pytestmark = pytest.mark.slow

PATIENT = "--time-scale", "0.1"  # No deadline of these cases is near, even on a loaded host.
SAMPLE = """
    approval-checks-before-the-hash approval-missing-test-is-empty approval-staged-test-is-left
    approval-runner-is-unprotected build-reads-the-checkouts-test excuse-compares-counts empty-diff-is-not-landable
    cli-first-option-wins cli-project-base-beats-option cli-status-shows-verdict modes-are-ignored
    format-request-path-as-typed provider-planner-may-call provider-list-forgets-grok state-first-schema-issue-only
    state-roles-replace-whole state-stopped-leaves-the-queue trajectory-falling-repairs trajectory-token-totals
    trajectory-verified-landing
""".split()  # noqa: SIM905


def mutated(name, folder):
    """The executable, and the first case that catches it."""
    mutant = {one.id: one for one in read_patches(open_suite(BUNDLED), "mutants", Mutant)}[name]
    return build_control(folder, [mutant]), next(iter(mutant.caught_by))


def against_the_control(other, folder, *flags):
    process = cli("diff", "--left", "kogen-control", "--right", other, "--json", "--workdir", folder, *PATIENT, *flags)
    return process.returncode, [json.loads(line) for line in process.stdout.splitlines()]


@pytest.mark.parametrize("other", ["itself", "variants"])
def test_the_control_agrees_with(other, tmp_path):
    variants = read_patches(open_suite(BUNDLED), "variants", Variant)
    program, flags = ("kogen-control", ["--raw"]) if other == "itself" else (build_control(tmp_path, variants), [])

    status, rulings = against_the_control(program, tmp_path, "--tag", "smoke", *flags)

    assert [ruling for ruling in rulings if ruling["bucket"] != "agree" or ruling["failing"]] == []
    assert (status, len(rulings) > 10) == (0, True)


@pytest.mark.parametrize("name", SAMPLE)
def test_a_mutant_differs_in_more_than_its_verdict(name, tmp_path):
    program, case = mutated(name, tmp_path)

    status, [ruling] = against_the_control(program, tmp_path, "--case", case)

    assert (status, ruling["bucket"], ruling["failing"]) == (1, "disagree", ["right"])
    assert ruling["differences"][0]["where"] != "verdict"


@pytest.mark.parametrize("rule", RULES)
def test_only_its_own_rule_catches_a_trajectory_mutant(rule, tmp_path):
    program, case = mutated(f"trajectory-{rule.replace('_', '-')}", tmp_path)

    run = run_suite(BUNDLED, tmp_path, "--case", case, *PATIENT, kogen=program)

    assert {tuple(line.split(": ")[:2]) for line in run.said(case).splitlines()} == {("final", f"trajectory {rule}")}


def test_few_cases_declare_a_race():
    assert sum("race" in json.loads(path.read_text()) for path in BUNDLED.glob("[a-z]*/*-*.json")) <= 10
