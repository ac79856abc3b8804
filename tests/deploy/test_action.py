import json
import os
import re
import subprocess
import sys

import pytest
import yaml

from hosting import implementation, shell_case
from trials import ROOT, write_suite

pytestmark = pytest.mark.slow

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def test_actionlint_accepts_the_action_its_steps_and_the_manuals_workflow(program, tmp_path):
    """It reads an action only as one that a workflow uses, and skips its steps. So they get a workflow too."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (workflows / "steps.yml").write_text(
        yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    )
    [manual] = re.findall(r"```yaml\n(on:.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)
    (workflows / "manual.yml").write_text(manual.replace("./kogen-conformance\n", "./\n"))
    (tmp_path / "action.yml").write_text((ROOT / "action.yml").read_text())
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    done = subprocess.run([program("actionlint")], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("inputs", "status", "ran"),
    [
        ({}, 1, {"fails", "skips"}),
        ({"shard": "2/2"}, 1, {"skips"}),
        ({"expectations": "known.json", "require-complete": "false"}, 0, {"fails", "skips"}),
    ],
)
def test_the_run_step(tmp_path, inputs, status, ran):
    write_suite(tmp_path / "my $(suite)", {"fails": shell_case("false"), "skips": shell_case(needs=["cc"])})
    (tmp_path / "known.json").write_text('{"fails": {"class": "bug"}}')
    (tmp_path / "kogen-conformance").symlink_to(sys.prefix)
    given = {name: about.get("default") for name, about in ACTION["inputs"].items()} | inputs
    given |= {"kogen": str(implementation(tmp_path / "my bin")), "args": '--suite "my $(suite)" --skip-needs cc'}
    step = ACTION["runs"]["steps"][-1]
    env = {name: given[re.fullmatch(r"\${{ inputs\.(\S+) }}", value)[1]] for name, value in step["env"].items()}
    env |= {"PATH": os.environ["PATH"], "RUNNER_TEMP": str(tmp_path), "HOME": str(tmp_path)}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], cwd=tmp_path, env=env, capture_output=True)
    assert done.returncode == status, done
    lines = (tmp_path / "kogen-reports/results.jsonl").read_text().splitlines()[1:]
    assert {json.loads(line)["id"] for line in lines} == ran
