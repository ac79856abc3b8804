"""What is amiss in a kept world. Each question is answered with a list, perhaps empty, or with no evidence."""

import glob
import os
import re
import subprocess
from collections.abc import Callable

from kogen_runner.checks.requests import describe
from kogen_runner.history.record import FAKE_FILE, STATE_ROOTS, FakeLog, History, Journal
from kogen_runner.world.git import find_program

_CLAIM = "refs/kogen/claim"


class Unknown(Exception):
    """There is no evidence either way; the message says what is lacking."""


def _journals(history: History) -> list[Journal]:
    if not history.journals:
        raise Unknown("no run was recorded")
    return history.journals


def _fake(history: History) -> FakeLog:
    if history.fake is None:
        raise Unknown(f"{FAKE_FILE} is missing or unreadable")
    return history.fake


def flawed_journals(history: History) -> list[str]:
    return [f"{j.path.relative_to(history.root)} is {j.flaw}" for j in _journals(history) if j.flaw]


def unfinished_runs(history: History) -> list[str]:
    found = []
    for journal in _journals(history):
        names = [event.get("event") for event in journal.events]
        if journal.run.get("status") == "running" or (names and "finished" not in names and "reconciled" not in names):
            last = f"its last event is {names[-1]}" if names else "it has no event"
            found.append(f"{journal.path.parent.name[:8]} has the status {journal.run.get('status')}, and {last}")
    if not found and not all(journal.events or journal.run for journal in history.journals):
        raise Unknown("a run has neither events nor a run.json")
    return found


def leftover_claim(history: History) -> list[str]:
    places = [history.root / name for name in ("origin.git", "origin/.git", "checkout/.git")]
    if not (origin := next((place for place in places if place.is_dir()), None)):
        raise Unknown("there is no origin")
    argv = [find_program("git", os.defpath), f"--git-dir={origin}", "for-each-ref", "--format=%(body)", _CLAIM]
    git = subprocess.run(argv, env={}, capture_output=True, text=True, errors="replace", timeout=60)
    if git.returncode or git.stderr:
        raise Unknown(f"git cannot read the origin: {git.stderr.strip()}")
    return [f"{_CLAIM} ({git.stdout.strip()})"] if git.stdout else []


def leftover_workspaces(history: History) -> list[str]:
    if not (state_roots := sorted(glob.glob(f"{STATE_ROOTS}/", root_dir=history.root))):
        raise Unknown("there is no state root")
    try:
        return [
            f"{folder}{name}"
            for folder in state_roots
            for name in sorted(os.listdir(history.root / folder))
            if re.match(r"[0-9a-f]{32}-", name)
        ]
    except OSError as error:
        raise Unknown(str(error)) from None


def unmatched_requests(history: History) -> list[str]:
    return [describe(record) for record in _fake(history).all_requests if record["step"] is None]


def unserved_steps(history: History) -> list[str]:
    return _fake(history).remaining


Question = Callable[[History], list[str]]

QUESTIONS: dict[str, Question] = {
    "missing or torn journals": flawed_journals,
    "unmatched requests": unmatched_requests,
    "unserved script steps": unserved_steps,
}
KOGEN_QUESTIONS: dict[str, Question] = {
    "runs that never finished": unfinished_runs,
    "a leftover claim": leftover_claim,
    "leftover workspaces": leftover_workspaces,
}
