"""The Build report (§2.10), read from a run's journal."""

from kogen_control.common import Json, now_ms
from kogen_control.formats.journal import Run
from kogen_control.formats.states import State

TOKENS = ("input", "cached_input", "cache_write", "output", "reasoning")


def summary(state: State) -> Json:
    return {
        "slug": state.slug,
        "status": state.status,
        "build_id": state.run and state.run.id,
        "landed_sha": state.landed_sha,
        "priority": state.priority,
        "blocks_on": state.blocks_on,
    }


def report(state: State) -> Json:
    run = state.run
    if run is None:
        return summary(state)
    started, finished, verification = run.last("started"), run.last("finished"), run.deciding_verification()
    stages = run.all("model_stage")
    landing = run.record.get("landing") or {}
    return summary(state) | {
        "journal": run.dir,
        "verdict": finished.get("verdict") or ("green" if run.status == "landed" else "none"),
        "land_policy": started.get("land"),
        "advisory_items": [],
        "approval": run.record.get("approval_commit"),
        "approved_by": started.get("approved_by"),
        "base": started.get("base_sha"),
        "candidate": finished.get("candidate") or landing.get("candidate_commit"),
        "cache_hit_rate": cache_hit_rate([stage.get("tokens") or {} for stage in stages]),
        "credential": {"source": started.get("credential_source"), "label": started.get("credential_label")},
        "rungs": [_rung(run, event) for event in run.all("rung_started")],
        "best_candidate": finished.get("best_candidate"),
        "audit": [
            {"rung": audit.get("rung"), **_pick(item, "id", "verdict", "reason")}
            for audit in run.all("audit")
            for item in audit.get("items", [])
        ],
        "acceptance": verification.get("acceptance", []),
        "checks": [_pick(check, "name", "status", "excused") for check in verification.get("checks", [])],
        "model_stages": [_pick(stage, "stage", "rung", "model", "effort", "tokens", "wall_ms") for stage in stages],
        "findings": _findings(run, verification),
        "failures": [finished["failure"]] if finished.get("failure") else [],
        "sandbox": started.get("sandbox"),
        "budget": {
            "budget_ms": started.get("budget_ms"),
            "used_ms": finished.get("used_ms", (finished.get("ts") or now_ms()) - run.started_ms),
            "paused_ms": finished.get("paused_ms", 0),
        },
    }


def cache_hit_rate(usages: list[Json]) -> float | None:
    """§4.9.5: with no measured input the rate is null, not zero."""
    known = [usage for usage in usages if usage.get("input") is not None and usage.get("cached_input") is not None]
    total: int = sum(usage["input"] + usage["cached_input"] for usage in known)
    cached: int = sum(usage["cached_input"] for usage in known)
    return cached / total if total else None


def _pick(row: Json, *keys: str) -> Json:
    return {key: row.get(key) for key in keys}


def _rung(run: Run, started: Json) -> Json:
    name = started.get("rung")
    ended = next((event for event in run.all("rung_finished") if event.get("rung") == name), {})
    usages = [stage.get("tokens") or {} for stage in run.all("model_stage") if stage.get("rung") == name]
    counts = {key: [usage[key] for usage in usages if usage.get(key) is not None] for key in TOKENS}
    return {
        **_pick(started, "rung", "model", "effort"),
        **_pick(ended, "reason", "verdict", "diff_lines", "candidate_ref"),
        "wall_ms": ended.get("ts", run.events[-1]["ts"]) - started["ts"],
        "tokens": {key: sum(known) if known else None for key, known in counts.items()},
    }


def _findings(run: Run, verification: Json) -> list[Json]:
    found: list[tuple[str, str | None, str]] = []
    for check in verification.get("checks", []):
        if check.get("excused"):
            found.append(("base_red_warning", None, f'check "{check["name"]}" is excused'))
        else:
            found += [(row["rule"], row["path"], row["message"]) for row in check.get("findings", [])]
    found += [
        ("scope_warning", event.get("path"), "outside the declared domains") for event in run.all("scope_warning")
    ]
    found += [("landing_warning", event["path"], event["detail"]) for event in run.all("landing_warning")]
    found += [("audit_warning", None, text) for audit in run.all("audit") for text in audit.get("warnings", [])]
    return [{"type": kind, "path": path, "message": message} for kind, path, message in found]
