"""The published cases are an oracle for the runner."""

import json

from trials import PUBLISHED, needs_published, run_suite

pytestmark = needs_published


def test_a_program_that_does_nothing_gets_the_original_runners_verdicts(tmp_path):
    run = run_suite(PUBLISHED, tmp_path, "--skip-needs", "elixir", "--quiet", kogen="true")

    def failing_step(failure):
        place = failure["messages"][0].split()
        return int(place[1]) if place[0] == "step" else None

    verdicts = {
        name: {
            "status": case["status"],
            "instances": case["instances"]["total"],
            "first_failing_steps": [failing_step(failure) for failure in case["failures"]],
        }
        for name, case in run.cases.items()
    }
    assert verdicts == json.loads((PUBLISHED / "do-nothing-verdicts.json").read_text())


def test_the_elixir_cases_load_and_skip_with_a_reason_without_it(tmp_path):
    run = run_suite(PUBLISHED, tmp_path, "--case", "exunit-*", "--path", tmp_path)
    assert [(c["status"], c["reason"]) for c in run.cases.values()] == [("skip", "needs elixir on PATH")] * 6
