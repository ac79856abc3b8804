"""The package works away from the checkout."""

import subprocess
import sys

import pytest

from trials import ROOT


@pytest.mark.online
def test_the_smoke_cases_pass_from_a_wheel(tmp_path):
    def run(*argv):
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=1200)
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout

    scripts = tmp_path / "an env" / "bin"
    run(sys.executable, "-m", "venv", scripts.parent)
    run(scripts / "python", "-m", "pip", "install", "-c", ROOT / "constraints.txt", ROOT)
    assert " 0 errors" in run(scripts / "kogen-conformance", "lint")
    printed = run(scripts / "kogen-conformance", "run", "--control", "--tag", "smoke", "--workdir", "work")
    assert printed.count("PASS ") >= 10
