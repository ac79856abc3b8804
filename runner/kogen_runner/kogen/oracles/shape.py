"""The accounting receipt of a Shape (§3.2.1)."""

from typing import Any

import msgspec

from kogen_fake import matchers
from kogen_runner.checks.sequences import check_ids, field
from kogen_runner.findings import Findings, NoEvidence
from kogen_runner.values import Matcher, Strict
from kogen_runner.world.evidence import files_below, read_json
from kogen_runner.world.world import World

_RECEIPT = "shape-accounting.json"
_CONVERSATION = {
    "conversation_id": "$nonempty",
    "model": "$nonempty",
    "effort": "$nonempty",
    "logical_turns": {"$ge": 0, "$le": 60},
    "validation_passes": {"$ge": 0, "$le": 3},
    "style_repairs": {"$ge": 0, "$le": 2},
}
_SCHEMA = {
    "schema": 1,
    "profile": "shape-v1.3",
    "outcome": {"$any_of": ["success", "failure"]},
    "roles": "$any",
    "repairs": "$any",
    "finish_guards": "$any",
    "conversations": {"$min_len": 1, "$max_len": 2, "$each": _CONVERSATION},
}


class Shape(Strict, tag_field="kind", tag="shape"):
    expected: Matcher = msgspec.field(default_factory=lambda: Matcher({}))

    async def check(self, world: World, findings: Findings) -> None:
        paths = [path for path in files_below(world.kogen.state_root) if path.name == _RECEIPT]
        if len(paths) != 1:
            raise NoEvidence(_RECEIPT, f"exactly one under {world.kogen.state_root}", str(len(paths)))
        receipt = read_json(paths[0])
        findings.match(_RECEIPT, self.expected.raw, receipt)
        if not findings.match(_RECEIPT, _SCHEMA, receipt):
            return
        conversations, records = receipt["conversations"], world.fake.requests()
        check_ids(
            f"{_RECEIPT} conversation ids", [c["conversation_id"] for c in conversations], findings, distinct=True
        )
        usages = [served_tokens(record.get("fixture_usage")) for record in records]
        totals = {
            "validation_passes": sum(conversation["validation_passes"] for conversation in conversations),
            "http_attempts": len(records),
            "elapsed_ms": {"$ge": max(0, (world.last.wall_ms if world.last else 0) - 1000)},
            "tokens": {name: sum(usage[name] or 0 for usage in usages) for name in served_tokens(None)},
            "unknown_usage_attempts": sum(None in usage.values() for usage in usages),
        }
        findings.match(_RECEIPT, totals, receipt)


def served_tokens(usage: Any) -> dict[str, int | None]:
    """The counts of §4.9.5 for the usage that the fake served. An unknown one is None."""

    def count(name: str) -> int | None:
        return value if matchers.matches("$int", value := field(usage, name)) else None

    total, cached = count("input_tokens"), count("input_tokens_details.cached_tokens")
    return {
        "input": total - cached if total is not None and cached is not None and cached <= total else None,
        "cached_input": cached,
        "output": count("output_tokens"),
        "reasoning": count("output_tokens_details.reasoning_tokens"),
    }
