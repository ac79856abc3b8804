"""`queue start` and `queue stop` (§1.7.4, §3.11): the lock and the drain."""

import fcntl
import os
from contextlib import suppress

from kogen_control.building.recovery import recover
from kogen_control.cli.project import Project
from kogen_control.cli.signals import on_signal
from kogen_control.common import Failure, read, remove, say, write
from kogen_control.custody import process
from kogen_control.formats.states import derive, queue_of


def lock_owner(project: Project) -> int | None:
    """The live process that holds `queue.pid`."""
    text = (read(f"{project.state_root}/queue.pid") or b"").strip()
    return int(text) if text.isdigit() and process.is_alive(int(text)) else None


def take_lock(project: Project) -> int:
    """Take the lock if it is free or its owner is dead, and return whoever holds it now."""
    os.makedirs(project.state_root, exist_ok=True)
    folder = os.open(project.state_root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # so that two takeovers cannot both succeed
        if owner := lock_owner(project):
            return owner
        remove(f"{project.state_root}/queue.stop")
        write(f"{project.state_root}/queue.pid", b"%d\n" % os.getpid())
        return os.getpid()
    finally:
        os.close(folder)


def release_lock(project: Project) -> None:
    if lock_owner(project) == os.getpid():
        remove(f"{project.state_root}/queue.pid")


def stop(project: Project) -> int:
    if pid := lock_owner(project):
        write(f"{project.state_root}/queue.stop", b"stop\n")
    say(f"queue: stopping after the current Build (pid {pid})" if pid else "queue: not running")
    return 0


def start(project: Project, detach: bool) -> int:
    if (owner := take_lock(project)) != os.getpid():
        say(f"queue: already running (pid {owner})")
        return 0
    try:
        if detach and (pid := fork_drain(project)):
            say(f"queue: started in the background (pid {pid})", f"log: {project.state_root}/queue.log")
            return 0
        with on_signal(lambda _: release_lock(project)):
            return drain(project)
    finally:
        release_lock(project)


def fork_drain(project: Project) -> int:
    """Hand the lock to a child in a new session. Returns the child's pid, and 0 in the child."""
    process.release()
    handed_over, ready = os.pipe()
    try:
        log = os.open(f"{project.state_root}/queue.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        pid = os.fork()
    except OSError:
        detail = "--detach needs an installed kogen; run kogen queue start in the background instead"
        raise Failure("environment/detach_unavailable", detail) from None
    if pid == 0:
        os.setsid()
        for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2)):
            os.dup2(source, target)
        write(f"{project.state_root}/queue.pid", b"%d\n" % os.getpid())
    os.close(ready)
    if pid:
        with suppress(OSError):
            os.read(handed_over, 1)
    return pid


def drain(project: Project) -> int:
    attempted: set[str] = set()
    statuses: list[str] = []

    def counts() -> str:
        landed = statuses.count("landed")
        return f"{len(statuses)} Build(s), {landed} landed, {len(statuses) - landed} not"

    while True:
        states = derive(project, recover(project))
        if os.path.exists(f"{project.state_root}/queue.stop"):
            say(f"queue: stopped on request; {counts()}")
            break
        state = next((state for state in queue_of(states) if state.slug not in attempted), None)
        if state is None or state.approval is None:
            say(f"queue: done; {counts()}" if statuses else "queue: nothing to build")
            break
        from kogen_control.building.build import build  # `status` and an empty queue do without all that

        if not attempted:
            project.config.require()
            project.warn_of_committed_account()
        attempted.add(state.slug)
        outcome = build(project, state.slug, state.approval)
        say(outcome.line)
        if outcome.status != "skipped":
            statuses.append(outcome.status)
        if failure := outcome.failure:
            article = "an" if failure.kind[0] in "aeiou" else "a"
            say(f"queue: stopped because {state.slug} hit {article} {failure.kind} error; {counts()}")
            return failure.code
    return 0 if set(statuses) <= {"landed"} else 1
