"""The base install, which lacks the `service` extra."""

import subprocess
import sys

import pytest

WITHOUT = "import sys; sys.modules.update(dbos=None, sqlalchemy=None); from kogen_runner.cli import main; main()"


@pytest.mark.parametrize(
    ("command", "saying"), [("serve", "the `service` extra"), ("worker", "the `service` extra"), ("submit", "'--url'")]
)
def test_only_serve_and_worker_ask_for_it(command, saying):
    done = subprocess.run([sys.executable, "-c", WITHOUT, command], capture_output=True, text=True, env={})
    assert (done.returncode, saying in done.stderr) == (2, True), done.stderr
