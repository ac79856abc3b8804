"""Bad implementations: each case ends in bounded time with a clear finding, and leaves nothing alive."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from trials import COMMAND, Table, check, cli, kogen, needs_linux, run_cases, write_suite

pytestmark = needs_linux

# Takes a lock, leaves its session and its parent, ignores TERM, and keeps its pipes open.
ORPHAN = """
import fcntl, os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
lock = open(sys.argv[1], "w"); fcntl.flock(lock, fcntl.LOCK_SH)
if os.fork(): os._exit(0)
os.setsid()
if os.fork(): os._exit(0)
time.sleep(600)
"""


def orphan(lock):
    return {"run": ["{python}", "-I", "-S", "-c", ORPHAN, str(lock)], "expect": {"exit": 0}}


def is_held(lock):
    with open(lock) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


table = Table(fixture="empty")
table.fails("hangs-and-ignores-term", "timed out", kogen("trap '' TERM; while :; do sleep 1; done", timeout=0.1))
table.fails("stops-itself", "timed out", kogen("kill -STOP $$", timeout=0.1))
table.fails("prints-for-ever", "printed more than 16 MiB", kogen("yes", expect={"stdout_contains": "y"}))
table.fails("prints-for-ever-on-stderr", "printed more than 16 MiB", kogen("yes >&2", expect={"stderr_any": True}))
table.passes(
    "an-orphan-prints-for-ever",
    kogen("(sleep 0.2; exec yes) &", expect={"exit": 0, "stdout_not_contains": "n"}),
    {"sleep": 0.3},
)
table.passes("a-leak-lives-until-the-end", kogen("sleep 600 & echo $! >pid"), {"sh": "kill -0 $(cat pid)"})
GONE = "p=$(cat pid); kill -9 $p; while kill -0 $p 2>/dev/null; do sleep 0.01; done"
table.passes("a-dead-orphan-is-reaped", kogen("sleep 600 & echo $! >pid"), {"sh": GONE})
table.passes("locks-its-folders", kogen("mkdir -p a/b; touch a/b/c; chmod 0 a/b a {home} ."), kogen("true", cwd="tmp"))
table.fails("deletes-its-checkout", "a folder", kogen("rm -rf {checkout}"), check(checkout_clean=True))
table.errs("deletes-its-case-folder", "vanished", kogen("rm -rf {case}"))
table.errs("kills-its-worker", "died", kogen("kill -9 $PPID; sleep 600"))
table.passes("signals-its-worker", kogen("kill -TERM $PPID; kill -INT $PPID"))
table.passes("runs-after-all-that", kogen("true"))
test_bad_implementation = table.test("--jobs", "1")


def test_orphans_die_with_their_case_and_strangers_live(tmp_path):
    locks = [tmp_path / name for name in ("passing", "worker-killed")]
    cases = {
        "a": {"fixture": "none", "steps": [orphan(locks[0])]},
        "b": {"fixture": "none", "steps": [orphan(locks[1]), kogen("kill -9 $PPID")]},
        "c": {"fixture": "none", "steps": [{"sh": f"flock -n {lock} true"} for lock in locks]},
    }
    with subprocess.Popen(
        [sys.executable, "-c", f"# {ORPHAN}".replace("\n", " ") + "\ninput()"], stdin=subprocess.PIPE
    ) as stranger:
        run = run_cases(tmp_path, cases, "--jobs", "1")
        assert stranger.poll() is None
        stranger.stdin.write(b"\n")
    assert [run.cases[name]["status"] for name in "abc"] == ["pass", "error", "pass"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signalled_run_ends_every_child_and_says_that_it_is_incomplete(tmp_path, number):
    lock, ready, out = tmp_path / "lock", tmp_path / "ready", tmp_path / "results.jsonl"
    hangs = [orphan(lock), kogen(f"touch {ready}; trap '' INT TERM; sleep 600")]
    cases = {"a": {"steps": [kogen("true")]}, "b": {"steps": hangs}, "c": {"steps": [kogen("true")]}}
    flags = [
        "--suite",
        write_suite(tmp_path / "suite", cases),
        "--workdir",
        tmp_path / "work",
        "--out",
        out,
        "--jobs",
        "1",
    ]
    with subprocess.Popen(
        [COMMAND, "run", "--kogen", "/bin/sh", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as run:
        wait_for(lambda: ready.exists() and out.read_text().count("\n") == 2)
        assert is_held(lock)
        os.killpg(run.pid, number)
        _, stderr = run.communicate(timeout=120)
    assert (run.returncode, stderr) == (-number if number == signal.SIGKILL else 128 + number, b"")
    assert not is_held(lock)
    meta, *lines = map(json.loads, out.read_text().splitlines())
    assert meta["complete"] is False
    assert [line["id"] for line in lines] == ["a"]
    assert list((tmp_path / "work").iterdir()) == []
    summary = cli("summary", out)
    assert summary.returncode == 1
    assert "incomplete (the run ended early" in summary.stdout


@pytest.mark.slow
def test_a_runaway_regex_is_a_finding(tmp_path):
    step = kogen(f"echo {'a' * 60}b", expect={"stdout_regex": "^(a+)+$"})
    run = run_cases(tmp_path, {"case": {"fixture": "none", "steps": [step]}})
    assert run.cases["case"]["status"] == "fail"
    assert "regex or matcher that ran away" in run.said("case")
