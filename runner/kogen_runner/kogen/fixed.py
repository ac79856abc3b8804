"""What the spec fixes of all that a Kogen does. `diff` compares only this, unless it is asked for everything."""

import re
from typing import Any

import kogen_fake

Record = dict[str, Any]
Shape = dict[str, "Shape"]


def _shape(fields: str, **inner: Shape) -> Shape:
    return {name: {} for name in fields.split()} | inner


def _kept(value: Any, shape: Shape) -> Any:
    """The fields that the shape names, in an object or in each of a list. A null one counts as absent."""
    if isinstance(value, list):
        return [_kept(inner, shape) for inner in value]
    if isinstance(value, dict) and shape:
        return {name: _kept(value[name], shape[name]) for name in shape if value.get(name) is not None}
    return value


_TOKENS = _shape("input cached_input cache_write output reasoning")
_LANDING = _shape("approval_commit run_id expected_parent final_tree candidate_commit")
_ACCEPTANCE = _shape("id status demoted")
_RUN = _shape("schema run_id slug approval_sha256 approval_commit target_branch status", landing=_LANDING)
_STARTED = "approval_commit approved_by base_sha recipe max_rungs land budget_ms credential_source credential_label"
_EVENTS = {  # §2.8, less the fields whose values it leaves open, and the advisory `phase_timing`.
    "acceptance_demoted": _shape(""),
    "audit": _shape("mode rung", items=_shape("id verdict reason")),
    "base_acceptance": _shape("", items=_shape("id kind base_status")),
    "base_moved_at_start": _shape("approved tip ancestor"),
    "cleanup_failure": _shape(""),
    "commit_result": _shape("commit tree"),
    "finished": _shape("status reason rung verdict advisory_items"),
    "interrupted": _shape("reason"),
    "landing_prepared": _shape("", landing=_LANDING),
    "landing_retry": _shape("delay_ms"),
    "landing_warning": _shape("path"),
    "model_stage": _shape("rung model effort", tokens=_TOKENS),
    "parallel_started": _shape(""),
    "plan": _shape("difficulty"),
    "protected_restored": _shape("rung path"),
    "provider_retry": _shape("rung reason"),
    "provider_switch": _shape("rung from_model to_model"),
    "provider_wait": _shape("reason wait_ms budget_paused"),
    "reconciled": _shape("status"),
    "recovery_preserved": _shape("base tree verification"),
    "repair": _shape("rung repairs_left count"),
    "rung_finished": _shape("rung reason verdict diff_lines candidate_ref"),
    "rung_started": _shape("rung model effort"),
    "sandbox_unavailable": _shape(""),
    "scope_warning": _shape("path declared_domains"),
    "selection": _shape("winner_rung", ranking=_shape("rung")),
    "setup_reused": _shape(""),
    "shaping_rechecked": _shape("base"),
    "shaping_stale": _shape("name path"),
    "started": _shape(f"{_STARTED} sandbox"),
    "verification": _shape(
        "rung tree result count", checks=_shape("name exit_status status excused"), acceptance=_ACCEPTANCE
    ),
}
_REPORT = _shape(  # §2.10, and a line of `status --json`.
    "slug status build_id journal verdict land_policy advisory_items approval approved_by base candidate landed_sha"
    " priority blocks_on cache_hit_rate sandbox",
    credential=_shape("source label"),
    rungs=_shape("rung model effort reason verdict diff_lines candidate_ref", tokens=_TOKENS),
    best_candidate=_shape("rung ref diff_path verdict"),
    audit=_shape("rung id verdict reason"),
    acceptance=_ACCEPTANCE,
    checks=_shape("name status excused"),
    budget=_shape("budget_ms"),
)
_FILES = {  # §2.4.5, §2.5.1
    "approval.json": _shape(
        "schema slug approval_sha256 intent_sha256 target_branch base_sha domains acceptance_paths by"
        " protected_manifest",
        check_baseline=_shape("name status exit_status", findings=_shape("path rule symbol message")),
        witness=_shape("verdict commit base_sha"),
    ),
    "ledger.json": _shape("approval_sha256", rows=_shape("constraint maps_to")),
    "shape-warnings.json": _shape("approval_sha256", warnings=_shape("code item_ids")),
}
_CONTROLS = _shape(  # §4.2
    "model store stream include parallel_tool_calls max_output_tokens previous_response_id text",
    reasoning=_shape("effort summary context"),
)
_WORDING = [  # Each keeps what comes before the part of a line that the spec leaves to the implementation.
    re.compile(pattern)
    for pattern in (
        r"(kogen )[0-9a-f]{8} \(\d{4}-.*",
        r"(kogen: warning: sandbox unavailable: ).*",
        r"(Transcript: ).*",
        r"(  line \d+: ).*",
        r"(  - \w+: [^—]* — ).*",
        r"((?:environment/base_unavailable|controller/\w+): ).*",
        r"(https?://\S+\?)\S+",
    )
]


def _line(line: Any) -> Any:
    if not isinstance(line, str):
        return _kept(line, _REPORT)
    return next((f"{found[1]}…" for pattern in _WORDING if (found := pattern.fullmatch(line))), line)


def command(arguments: list[str], outcome: Record) -> Record:
    stdout = outcome["stdout"]
    if "--watch" in arguments and "" in stdout[:-1] and outcome["exit"] in (0, 1):
        stdout = stdout[len(stdout) - 1 - stdout[-2::-1].index("") :]  # Which earlier frames it saw depends on timing.
    return outcome | {"stdout": list(map(_line, stdout)), "stderr": list(map(_line, outcome["stderr"]))}


def run(record: Record, events: list[Record]) -> tuple[Record, list[Record]]:
    named = [event for event in events if str(event.get("event")) in _EVENTS]
    return _kept(record, _RUN), [_kept(event, _shape("event") | _EVENTS[event["event"]]) for event in named]


def request(record: Record) -> Record:
    """Its controls and the outline of its input, but no prompt."""
    body = record["body"] if isinstance(record["body"], dict) else {}
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and isinstance(tools := choice.get("tools"), list):
        choice = choice | {"tools": sorted(str(_kept(tool, _shape("name"))) for tool in tools)}
    items = [item for item in kogen_fake.input_items(body) if isinstance(item, dict)]
    outline = [
        " ".join(str(part) for part in (item.get("role") or item.get("type"), item.get("call_id")) if part)
        for item in items
        if item.get("role") not in ("developer", "system")
    ]
    facts = {"step": record["step"], "tools": record["tools"], "tool_choice": choice, "input": outline}
    return {**facts, **_kept(body, _CONTROLS)}


def has_fixed_commits(ref: str) -> bool:
    return ref.startswith(("refs/heads/", "refs/kogen/intents/", "refs/kogen/incoming/", "refs/kogen/claim"))


def has_fixed_tree(ref: str) -> bool:
    """The messages and parents of snapshots are free."""
    return ref.startswith("refs/kogen/")


def files(value: Any) -> Any:
    """Wherever one of Kogen's own JSON files stands, by its path, only its fixed fields stay."""
    if isinstance(value, list):
        return list(map(files, value))
    if not isinstance(value, dict):
        return value
    shapes = {key: _FILES.get(key.rpartition("/")[2]) for key in value if key.startswith(".kogen/intents/")}
    return {
        key: _kept(inner, _shape("mode status", content=shape)) if (shape := shapes.get(key)) else files(inner)
        for key, inner in value.items()
    }
