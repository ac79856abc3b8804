"""Recovery (§3.10): close the runs whose owner died, and preserve their work before anything is deleted."""

import fcntl
import os
import time

from kogen_control.building import claim
from kogen_control.cli.project import Project
from kogen_control.common import Failure, listing, read_object, remove
from kogen_control.custody import process
from kogen_control.formats import journal
from kogen_control.formats.journal import Run

OWN_EVENTS = ("recovery_preserved", "cleanup_failure")
WRITERS_STOP_WITHIN_S = 2.0


def recover(project: Project) -> list[Run]:
    """Every run of this checkout, oldest first, after recovery."""
    return [_recover(project, run) if _needs_recovery(run) else run for run in journal.load_all(project.state_root)]


def _needs_recovery(run: Run) -> bool:
    return not run.owner_is_alive if run.status == "running" else bool(run.record.get("cleanup_pending"))


def _recover(project: Project, run: Run) -> Run:
    folder = os.open(run.dir, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        run = journal.load(run.dir) or run  # another process may have been here first
        if _needs_recovery(run):
            run.mend_torn_line()
            _wait_for_writers(run)
            _close(project, run)
    finally:
        os.close(folder)
    return run


def _wait_for_writers(run: Run) -> None:
    """The dead owner's watchdog stops the run's processes, and exits when it has (§5.1)."""
    watchdog = read_object(f"{run.dir}/watchdog.json") or {}
    deadline = time.monotonic() + WRITERS_STOP_WITHIN_S
    while process.is_alive(watchdog.get("pid", 0), watchdog.get("started_ms")) and time.monotonic() < deadline:
        time.sleep(0.01)


def _close(project: Project, run: Run) -> None:
    last = next((event for event in reversed(run.events) if event["event"] not in OWN_EVENTS), {"event": ""})
    workspaces = [
        f"{project.state_root}/{name}" for name in listing(project.state_root) if name.startswith(f"{run.id}-")
    ]
    preserved = [path for path in workspaces if _preserve(project, run, path)]

    status = run.status
    if status == "running":
        candidate = (run.record.get("landing") or {}).get("candidate_commit")
        if last["event"] in ("finished", "reconciled"):
            status = last["status"]
        elif candidate and project.origin.is_ancestor(candidate, f"refs/heads/{run.record['target_branch']}"):
            status = "landed"
            run.event("reconciled", status=status)
        else:
            status, reason = "failed", "interrupted" if last["event"] == "interrupted" else "crashed"
            run.event("finished", status=status, reason=reason, rung=None, verdict="none", advisory_items=[])
    run.update(status=status, recovery=run.record.get("recovery", []), cleanup_pending=True)
    claim.release(project, run.id)

    left = len(workspaces) - len(preserved)
    for path in preserved:
        try:
            remove(path)
        except OSError as problem:
            left += 1
            run.event("cleanup_failure", workspace=path, detail=f"{path} was not deleted: {problem.strerror}")
    incoming = f"refs/kogen/incoming/{run.id}"
    if not left and (commit := project.origin.ref(incoming)):
        if status != "landed":  # it may be the only copy of a candidate
            project.origin.swap_ref(f"refs/kogen/candidates/{run.id}/incoming", commit, None)
        project.origin.delete_ref(incoming, commit)
    if not left:
        remove(f"{run.dir}/git")
        run.update(cleanup_pending=False)


def _preserve(project: Project, run: Run, path: str) -> bool:
    from kogen_control.building.preserve import preserve

    try:
        record = preserve(project, run, path)
    except (Failure, OSError) as problem:
        run.event("cleanup_failure", workspace=path, detail=f"{path} was not preserved: {problem}")
        return False
    records = run.record.get("recovery", [])
    if record not in records:
        run.update(recovery=[*records, record])
        run.event("recovery_preserved", **record)
    return True
