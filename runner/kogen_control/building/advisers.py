"""The tool-less requests of a Build: the plan (§3.1), the auditor (§3.8.2), and `staged`'s context and review.

None of them can change what the gate decides.
"""

import re
import time

from kogen_control.building.gate import Verification
from kogen_control.building.job import STAGE_WALL_MS, Job
from kogen_control.common import Json, parse_object, since_ms, text_of
from kogen_control.provider import prompts
from kogen_control.provider.clock import SCHEDULING_GRACE_S, Wall, WallReached
from kogen_control.provider.errors import error
from kogen_control.provider.wire import Conversation

PLAN_WALL_MS = 900_000
FILE_LIST_CHARS = 160_000
DIFF_CHARS = 60_000
PLAN_WRAPPER = "Implementation plan:\n"
AUDIT_VERDICTS = ("valid", "over_strict", "contradicts")


def ask(
    job: Job, stage: str, role: str, instructions: str, message: str, rung: str | None = None, attempt: str = "builder"
) -> str | None:
    """One request with no tools. None if the Build's budget ran out first."""
    talk = Conversation(stage, role, job.config.roles[role], instructions, message, rung=rung, attempt=attempt)
    wall: Wall = (
        job.budget.stage(PLAN_WALL_MS, SCHEDULING_GRACE_S) if stage == "plan" else job.budget.stage(STAGE_WALL_MS)
    )
    try:
        return job.client.respond(talk, wall).text
    except WallReached:
        if job.budget.left_s() > SCHEDULING_GRACE_S and not job.client.out_of_tokens:
            raise error(job.project.provider, "timeout") from None
        return None


def make_plan(job: Job, with_context: bool) -> str:
    """Set the job's plan, and return the difficulty."""
    files = "\n".join(job.project.origin.entries(job.base))[:FILE_LIST_CHARS]
    message = f"Approved Intent:\n{text_of(job.intent.data)}\nFiles (git ls-files):\n{files}\n"
    if with_context:
        message += f"\nContext:\n{ask(job, 'context', 'context', prompts.CONTEXT, message) or ''}\n"
    started, allowed = time.monotonic(), job.config.plan_max_words - len(PLAN_WRAPPER.split())
    text = ask(job, "plan", "planner", prompts.PLANNER, f"{message}\nUse at most {allowed} words.") or ""
    job.plan = "".join(re.findall(r"\s*\S+", text)[:allowed]).strip()
    difficulty = "hard" if re.match(r"(?i)\s*Difficulty:\s*hard\b", text) else "easy"
    job.run.event("plan", difficulty=difficulty, wall_ms=since_ms(started))
    return difficulty


def review(job: Job, rung: str, diff: bytes) -> None:
    message = f"Approved Intent:\n{text_of(job.intent.data)}\nCandidate diff:\n{text_of(diff)[:DIFF_CHARS]}"
    job.run.event("review", rung=rung, advice=ask(job, "review", "reviewer", prompts.REVIEWER, message, rung))


def failure_dossier(job: Job, gate: Verification, ids: list[str], diff: bytes) -> str:
    return (
        f"Failing items: {', '.join(ids)}\n\nRequest:\n{job.intent.request}\nTest source:\n{text_of(job.test)}\n"
        f"Failure output:\n{gate.acceptance.result.output(DIFF_CHARS)}\nCandidate diff:\n{text_of(diff)[:DIFF_CHARS]}"
    )


def reply_rows(text: str | None, key: str) -> list[Json] | None:
    """The objects listed under `key` in a model's JSON reply, which may have prose or a code fence around it."""
    text = text or ""
    rows = (parse_object(text[text.find("{") : text.rfind("}") + 1]) or {}).get(key)
    return rows if isinstance(rows, list) and all(isinstance(row, dict) for row in rows) else None


def audit(job: Job, rung: str, gate: Verification, diff: bytes) -> list[str]:
    """Ask about the failing items that this Build has not audited yet, and return advice for the builder."""
    with job.lock:
        ids = [item for item in gate.acceptance.failing if item not in job.audited]
        job.audited.update(ids)
    if not ids:
        return []
    dossier = failure_dossier(job, gate, ids, diff)
    rows = reply_rows(ask(job, "audit", "auditor", prompts.BUILD_AUDITOR, dossier, rung, "-".join(ids)), "items")
    items, warnings = [], [] if rows is not None else ["warning: the audit reply is garbled"]
    warnings += [f"warning: unknown audit item {row.get('id')}" for row in rows or [] if row.get("id") not in ids]
    for item in ids:
        about = [row for row in rows or [] if row.get("id") == item]
        if len(about) == 1 and about[0].get("verdict") in AUDIT_VERDICTS:
            items.append({"id": item, "verdict": about[0]["verdict"], "reason": str(about[0].get("reason", ""))})
        else:
            warnings.append(f"warning: the audit of {item} is missing, duplicated or has an unknown verdict")
    job.run.event("audit", mode="observational", rung=rung, items=items, warnings=warnings)
    for row in items:
        job.run.event("acceptance_upheld", rung=rung, id=row["id"], verdict=row["verdict"])
    doubts = (row for row in items if row["verdict"] != "valid")
    return [f"Auditor advice on {row['id']} ({row['verdict']}; it must still pass): {row['reason']}" for row in doubts]
