"""The offline prompt-cache accounting of §4.9.5. Values in, a report out."""

from typing import Annotated, Any

import msgspec

from kogen_fake.validation import InvalidInput, convert
from kogen_runner.values import Strict

Count = Annotated[int, msgspec.Meta(ge=0)]
Label = Annotated[str, msgspec.Meta(min_length=1)] | int | float | bool | dict[str, Any] | list[Any]

_TARGET = 0.95
_GRAVEST_FIRST = ("incomplete", "fail", "pass", "inapplicable")


class Request(Strict):
    prefix_tokens: Count | None = None
    total_input: Any = None
    cached_input: Any = None
    """Usage as a provider gave it. What is no count makes the row incomplete."""
    eligibility_known: bool = True
    designated_warm: bool = False
    conversation_id: str | int | None = None


class Replay(msgspec.Struct):
    """What a replay must carry. It may say more about itself."""

    spec: Label
    adapter: Label
    prompt: Label
    replay: Label
    provider: Label
    model: Label
    endpoint: Label
    namespace: Label
    affinity: Label
    retention: Label
    tokenizer: Label
    minimum: Count
    block: Annotated[int, msgspec.Meta(ge=1)]
    appended_budget: Count
    requests: list[Request]


def account(document: Any) -> dict[str, Any]:
    """Raises InvalidInput for a replay that is not frozen in full, or that could never reach the target."""
    replay = convert(document, Replay)
    rows = [_row(replay, request, number) for number, request in enumerate(replay.requests, 1)]
    used = [row for row in rows if row["raw_hit_rate"] is not None]
    verdicts = {row["qualification"] for row in rows} | {"inapplicable"}
    return {
        "versions": {name: value for name, value in msgspec.structs.asdict(replay).items() if name != "requests"},
        "requests": rows,
        "weighted_hit_rate": sum(r["cached_input"] for r in used) / sum(r["total_input"] for r in used)
        if used
        else None,
        "partial": len(used) < len(rows),
        "live_release_qualified": False,
        "qualification": min(verdicts, key=_GRAVEST_FIRST.index),
    }


def _row(replay: Replay, request: Request, number: int) -> dict[str, Any]:
    prefix, total, cached = request.prefix_tokens, request.total_input, request.cached_input
    eligible = None
    if prefix is not None and request.eligibility_known:
        eligible = 0 if prefix < replay.minimum else prefix - prefix % replay.block
    if request.designated_warm:
        _refuse_infeasible(replay, request, number, eligible)
    rate = reuse = excess = None
    measurement = "incomplete"
    if type(total) is type(cached) is int and total and 0 <= cached <= total:
        rate = cached / total
        if eligible is not None:
            reuse, excess = min(cached, eligible) / eligible if eligible else None, max(0, cached - eligible)
            measurement = "miss" if cached == 0 < eligible else "measured"
    verdict = "incomplete" if measurement == "incomplete" else "pass" if (rate or 0) >= _TARGET else "fail"
    return {
        "request": number,
        "total_input": total,
        "cached_input": cached,
        "eligible_input": eligible,
        "raw_hit_rate": rate,
        "eligible_prefix_reuse": reuse,
        "excess_cached_input": excess,
        "zero_eligible": eligible == 0,
        "conversation_id": request.conversation_id,
        "measurement": measurement,
        "qualification": verdict if request.designated_warm else "inapplicable",
    }


def _refuse_infeasible(replay: Replay, request: Request, number: int, eligible: int | None) -> None:
    place, prefix = f"request {number}", request.prefix_tokens
    total = max(0, request.total_input) if type(request.total_input) is int else None
    if number < 3:
        raise InvalidInput(place, "infeasible: only the third and later requests can be designated warm")
    if total and eligible is not None and eligible / total < _TARGET:
        raise InvalidInput(place, f"infeasible: {eligible} of its {total} tokens are eligible, under {_TARGET:.0%}")
    if total and prefix is not None and total - prefix > replay.appended_budget:
        raise InvalidInput(place, f"infeasible: it appends {total - prefix} tokens, over the appended-token budget")
