"""`status` (§1.7.5): the overview, one Intent, JSON and `--watch`."""

import os
import time

from kogen_control.building.queue import lock_owner
from kogen_control.building.recovery import recover
from kogen_control.cli.project import Project
from kogen_control.common import Failure, compact, now_ms, say, scaled
from kogen_control.formats.journal import Run
from kogen_control.formats.report import report, summary
from kogen_control.formats.states import State, derive, queue_of

WATCH_POLL_MS = 2000
WATCH_FLOOR_S = 0.1
LANDED_SHOWN = 5


def status(project: Project, slug: str, watch: bool, as_json: bool) -> int:
    shown: list[str] = []
    while True:
        # The lock is read first: once it is free, the states read after it are final.
        pid = lock_owner(project)
        states = derive(project, recover(project))
        if slug and slug not in states:
            raise Failure("intent/not_found", "Intent does not exist")
        if as_json:
            rows = [report(states[slug])] if slug else [summary(state) for state in states.values()]
            say(*(compact(row).decode() for row in rows))
            return 0
        frame = one_intent(states[slug], states) if slug else overview(states, pid)
        if frame != shown:
            say(*([""] if shown else []), *frame)
            shown = frame
        if not watch:
            return 0
        if pid is None and all(state.status != "building" for state in states.values()):
            return 1 if slug and states[slug].status != "landed" else 0
        time.sleep(max(scaled(WATCH_POLL_MS), WATCH_FLOOR_S))


def overview(states: dict[str, State], pid: int | None) -> list[str]:
    def having(name: str) -> list[State]:
        return [state for state in states.values() if state.status == name]

    queue = queue_of(states)
    if pid:
        lines = [f"Queue: running (pid {pid})"]
    elif queue:
        lines = [f"Queue: stopped, {len(queue)} waiting; start it with kogen queue start"]
    else:
        lines = ["Queue: stopped"]
    if queue and not having("building"):
        head = queue[0]
        needs = "dependencies delivered" if head.blocks_on else "no dependencies"
        lines.append(f"Next: {head.slug} (priority {head.priority}; {needs}; ties by approval time and slug)")
    if not states:
        lines.append("No Intents.")

    landed = sorted(having("landed"), key=lambda state: state.landed_rank)
    sections = {
        "Building": having("building"),
        "Queued": queue,
        "Blocked": having("blocked"),
        "Failed": having("failed"),
        "Parked": having("parked"),
        "Interrupted": having("interrupted"),
        "Drafts": having("draft"),
        f"Landed ({len(landed)})": landed[:LANDED_SHOWN],
    }
    for title, members in sections.items():
        if members:
            width = max(len(state.slug) for state in members)
            lines += [f"{title}:", *(f"  {state.slug:<{width}}  {row_detail(state)}" for state in members)]
    if len(landed) > LANDED_SHOWN:
        lines.append(f"  and {len(landed) - LANDED_SHOWN} earlier")
    return lines


def row_detail(state: State) -> str:
    if state.landed_sha:
        return state.landed_sha[:8]
    if state.run and state.status == "building":
        return f"{state.detail}, {elapsed(now_ms() - state.run.started_ms)} (Build {state.run.id[:8]})"
    if state.run and state.status in ("failed", "parked", "interrupted"):
        return f"{state.detail or 'unknown'} (Build {state.run.id[:8]})"
    return state.detail


def elapsed(ms: int) -> str:
    seconds = max(ms, 0) // 1000
    if seconds < 60:
        return f"{seconds}s"
    if seconds < 3600:
        return f"{seconds // 60}m"
    return f"{seconds // 3600}h{seconds // 60 % 60:02}m"


def one_intent(state: State, states: dict[str, State]) -> list[str]:
    run = state.run
    if state.status == "draft":
        return [f"{state.slug}: draft; review it with kogen intent approve {state.slug}"]
    if state.status == "approved":
        queue = queue_of(states)
        headline = f"queued, {queue.index(state) + 1} of {len(queue)}"
        # A queued Intent shows no earlier Build, except to keep the explanation of §3.2.8.
        run = run if run and run.last("shaping_stale") else None
    elif state.status == "landed":
        headline = f"landed {row_detail(state)}"
    elif state.status == "building":
        headline = f"building, {row_detail(state)}"
    else:
        headline = ", ".join(filter(None, [state.status, state.detail]))
    return [f"{state.slug}: {headline}", *(build_block(run) if run else [])]


def build_block(run: Run) -> list[str]:
    lines = []
    if stale := run.last("shaping_stale"):
        lines.append(f"stale assumption: {stale['name']} no longer holds in {stale['path']}")
    stages: dict[str, int] = {}
    for event in run.all("model_stage"):
        stages[event["stage"]] = stages.get(event["stage"], 0) + event.get("wall_ms", 0)
    if stages:
        lines.append("model time: " + ", ".join(f"{stage} {elapsed(ms)}" for stage, ms in stages.items()))
    timings = {event.get("phase"): event.get("wall_ms") for event in run.all("phase_timing")}
    if "setup" in timings:
        lines.append(f"setup: prepared in {timings['setup']} ms")
    elif reused := run.last("setup_reused"):
        lines.append(f"setup: reused (saved preparation {reused['saved_wall_ms']} ms)")
    if continuations := len(run.all("context_continued")):
        lines.append(f"context continuations: {continuations} (same approved Build; checkpoints in journal)")
    if "gate" in timings:
        lines.append(f"gate: {timings['gate']} ms")
    if items := run.deciding_verification().get("acceptance"):
        for label, wanted in (("verified", True), ("remaining", False)):
            ids = [item["id"] for item in items if (item["status"] == "pass") == wanted]
            lines.append(f"acceptance {label}: {', '.join(ids) or '-'}")
    if os.path.exists(f"{run.dir}/candidate.diff"):
        lines.append(f"candidate diff: {run.dir}/candidate.diff")
    lines.append(f"journal: {run.dir}")
    headline = ", ".join(filter(None, [run.status, run.reason]))
    return [f"Build {run.id[:8]}: {headline}", *(f"  {line}" for line in lines)]
