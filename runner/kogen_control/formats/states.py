"""Status derivation and the order of the queue (§2.11)."""

import os
from typing import NamedTuple

from kogen_control.cli.project import Project
from kogen_control.common import Failure, listing, read, text_of
from kogen_control.formats.intent import Intent, intent_path, is_slug
from kogen_control.formats.journal import Run

APPROVALS = "refs/kogen/intents/"


class State(NamedTuple):
    slug: str
    status: str
    detail: str
    run: Run | None
    approval: str | None
    approved_at: int
    priority: int
    blocks_on: list[str]
    landed_sha: str | None = None
    landed_rank: int = 0  # 0 is the newest landing


def landings(project: Project, tip: str) -> dict[str, str]:
    """Slug → the newest commit on the base that carries its trailer, newest first."""
    layout = "--format=%H %(trailers:key=Kogen-Intent,valueonly,separator=%x20)"
    log = project.origin.run("log", "--no-show-signature", layout, "--grep=^Kogen-Intent:", tip).checked()
    found: dict[str, str] = {}
    for sha, *slugs in map(str.split, log.splitlines()):
        for slug in slugs:
            found.setdefault(slug, sha)
    return found


def derive(project: Project, runs: list[Run]) -> dict[str, State]:
    """The state of every Intent in the checkout, in slug order."""
    names = filter(is_slug, listing(f"{project.checkout}/.kogen/intents"))
    drafts = {slug: data for slug in names if (data := read(f"{project.checkout}/{intent_path(slug)}")) is not None}
    if not drafts:
        return {}
    refs = project.origin.refs(APPROVALS, "refs/kogen/claim", f"refs/heads/{project.base}")
    approvals = {slug: refs[APPROVALS + slug] for slug in drafts if APPROVALS + slug in refs}
    landed = landings(project, refs[f"refs/heads/{project.base}"].sha)

    wanted = {("approved", slug): f"{ref.sha}:{intent_path(slug)}" for slug, ref in approvals.items()}
    wanted |= {("landed", slug): f"{landed[slug]}:{intent_path(slug)}" for slug in drafts if slug in landed}
    if "refs/kogen/claim" in refs:
        wanted["claim", ""] = f"{refs['refs/kogen/claim'].sha}:.kogen/claim"
    blobs = dict(zip(wanted, project.origin.objects(list(wanted.values())), strict=True))
    claim = text_of(blobs.get(("claim", "")) or b"").strip()

    states = {}
    for slug, draft in drafts.items():
        ref, approved, delivered = approvals.get(slug), blobs.get(("approved", slug)), blobs.get(("landed", slug))
        own = [run for run in runs if run.slug == slug]
        current = [run for run in own if ref and run.record.get("approval_commit") == ref.sha]
        latest = own[-1] if own else None
        state = State(
            slug, "draft", "", None, ref.sha if ref else None, ref.time if ref else 0, *_schedule(approved or draft)
        )
        # A landing takes the acceptance source away, so new Intent bytes beside a source are a new draft.
        has_source = os.path.exists(f"{project.checkout}/{project.adapter.source_path(slug)}")
        reused = delivered is not None and delivered != draft and has_source
        if slug in landed and not reused:
            rank = list(landed).index(slug)
            state = state._replace(status="landed", run=latest, landed_sha=landed[slug], landed_rank=rank)
        elif latest and latest.id == claim and latest.status == "running":
            state = state._replace(status="building", detail=_stage(latest), run=latest)
        elif current and current[-1].status in ("failed", "parked"):
            run = current[-1]
            status = "interrupted" if run.reason == "interrupted" else run.status
            state = state._replace(status=status, detail=run.reason, run=run)
        elif ref and not (reused and approved == delivered):
            state = state._replace(status="approved", run=current[-1] if current else None)
        states[slug] = state

    for slug, state in states.items():
        if state.status == "approved" and (reason := _wait_reason(state, states, landed)):
            states[slug] = state._replace(status="blocked", detail=reason)
    return states


def queue_of(states: dict[str, State]) -> list[State]:
    ready = (state for state in states.values() if state.status == "approved")
    return sorted(ready, key=lambda state: (-state.priority, state.approved_at, state.slug))


def _schedule(data: bytes) -> tuple[int, list[str]]:
    try:
        intent = Intent(data)
    except Failure:
        return 0, []
    return intent.priority, intent.blocks_on


def _stage(run: Run) -> str:
    for event in reversed(run.events):
        if event["event"] in ("commit_result", "landing_prepared"):
            return "landing"
        if event["event"] in ("rung_started", "plan"):
            return str(event.get("rung", "plan"))
    return "starting"


def _wait_reason(state: State, states: dict[str, State], landed: dict[str, str]) -> str | None:
    waiting = [slug for slug in state.blocks_on if slug not in landed]
    if not waiting:
        return None
    if invalid := [slug for slug in waiting if not is_slug(slug)]:
        return f"invalid dependencies: {', '.join(invalid)}"
    reached = list(waiting)
    for slug in reached:  # the list grows as it is walked
        needs = states[slug].blocks_on if slug in states else []
        reached += [other for other in needs if other not in reached and other not in landed]
    unknown = [slug for slug in waiting if slug not in states]
    note = " (dependency cycle)" if state.slug in reached else f" (unknown: {', '.join(unknown)})" if unknown else ""
    return f"waiting for delivered dependencies: {', '.join(waiting)}{note}"
