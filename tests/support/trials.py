"""Tests the runner with small cases of its own: writes a suite, runs the real command on it, and reads the results.

Unless a test says otherwise the implementation is /bin/sh, so `kogen(script)` is a Kogen that does whatever is needed.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PUBLISHED = ROOT.parent / "shared" / "published-suite"
COMMAND = str(Path(sys.executable).with_name("kogen-conformance"))

needs_published = pytest.mark.skipif(not PUBLISHED.is_dir(), reason="the published suite is not in ../shared")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="orphans are adopted only on Linux")


def require(found, what):
    """Skips without an outside program, but not in CI, which installs them all."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def cli(*args, **options):
    return subprocess.run([COMMAND, *map(str, args)], capture_output=True, text=True, timeout=900, **options)


def write_suite(root, cases, files=None):
    """`cases` maps ids to cases, or to the bytes of their files. `files` maps other paths to text or JSON values."""
    documents = dict(files or {})
    for name, case in cases.items():
        profile = case.get("profile", "cli") if isinstance(case, dict) else "cli"
        documents[f"cases/{profile}/{name}.json"] = {"id": name} | case if isinstance(case, dict) else case
    for name, value in documents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        text = value if isinstance(value, str | bytes) else json.dumps(value)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


@dataclass
class Run:
    process: subprocess.CompletedProcess
    path: Path

    def __post_init__(self):
        assert self.path.exists(), self.process.stderr
        self.meta, *lines = map(json.loads, self.path.read_text().splitlines())
        self.cases = {line["id"]: line for line in lines}

    def said(self, name):
        """Every message about a case."""
        failures = self.cases[name]["failures"]
        return "\n".join(text for f in failures for text in f.get("messages") or [f["harness_error"]])


def run_suite(suite, folder, *flags, kogen="/bin/sh", **options):
    which = ["--kogen", kogen] if kogen else []
    process = cli("run", "--suite", suite, *which, "--workdir", folder / "work", *flags, **options)
    return Run(process, folder / "work" / "results.jsonl")


def run_cases(folder, cases, *flags, files=None, **options):
    """In real time unless a flag says otherwise, so that a stalled host does not excuse a failure that a test wants."""
    return run_suite(write_suite(folder / "suite", cases, files), folder, "--time-scale", "1", *flags, **options)


def kogen(script, **keys):
    return {"run": ["kogen", "-c", script], **keys}


def write(path, text, **keys):
    return {"write": {"path": path, "text": text if isinstance(text, str) else json.dumps(text), **keys}}


def check(**assertions):
    return {"assert": assertions}


_CLIENT = """
import socket, sys
for request in sys.argv[2:]:
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as connection:
        connection.sendall(request.encode())
        sys.stdout.buffer.write(connection.makefile("rb").read())
"""


def http(*requests, **keys):
    """A step that sends raw requests to the fake, and prints the answers."""
    argv = ["{python}", "-I", "-S", "-c", _CLIENT, "{fake_port}", *requests]
    return {"run": argv, **keys, "expect": {"exit": 0, "utf8_lines": False, **keys.get("expect", {})}}


def request(body, path="/v1/responses", method="POST", **headers):
    text = body if isinstance(body, str) else json.dumps(body, separators=(",", ":"))
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return (
        f"{method} {path} HTTP/1.1\r\nhost: x\r\nconnection: close\r\n{lines}content-length: {len(text)}\r\n\r\n{text}"
    )


def user(text):
    return {"role": "user", "content": [{"type": "input_text", "text": text}]}


class Table:
    """Many small cases that share one run. Each names the status that it must get, and words that its report has."""

    def __init__(self, files=None, **defaults):
        self.cases, self.wanted, self.files, self.defaults = {}, {}, files, defaults

    def add(self, name, status, steps, saying="", **keys):
        assert name not in self.cases
        self.cases[name] = self.defaults | keys | {"steps": steps}
        self.wanted[name] = status, saying

    def passes(self, name, *steps, **keys):
        self.add(name, "pass", list(steps), **keys)

    def fails(self, name, saying, *steps, **keys):
        self.add(name, "fail", list(steps), saying, **keys)

    def errs(self, name, saying, *steps, **keys):
        self.add(name, "error", list(steps), saying, **keys)

    def pair(self, name, before, holds, breaks, **keys):
        """After the same steps, one last step must hold and another must be the one that fails."""
        self.passes(f"{name}-holds", *before, holds, **keys)
        self.fails(f"{name}-breaks", f"step {len(before) + 1} (", *before, breaks, **keys)

    def test(self, *flags):
        """The test function, with one parameter for each case."""
        runs = []

        @pytest.mark.parametrize("name", self.cases)
        def test(name, tmp_path_factory):
            if not runs:
                runs.append(run_cases(tmp_path_factory.mktemp("table"), self.cases, *flags, files=self.files))
            status, saying = self.wanted[name]
            assert runs[0].cases[name]["status"] == status, runs[0].said(name)
            assert saying in runs[0].said(name)
            assert "the runner failed" not in runs[0].said(name)

        return test
