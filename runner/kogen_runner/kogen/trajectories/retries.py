"""Retry delays stay in their bounds (§4.5, §3.9.3)."""

from collections import defaultdict
from collections.abc import Sequence

from kogen_runner.checks.sequences import field
from kogen_runner.history.record import Record
from kogen_runner.kogen.trajectories.course import Course, is_named, name_of

_CEILINGS_MS = (2000, 4000, 8000, 16_000, 32_000, 60_000)
_LANDING_MS = (1000, 2000, 4000)
_TRANSIENT = ("timeout", "stall", "transport", "overload", "malformed")


async def channels(course: Course) -> dict[str, list[Record]]:
    """For each rung, its retries, each with the least and the most failed attempts that its request can have had.

    The spec does not say whether a model switch or a pause starts that count again, and a refresh leaves no event.
    """
    retries = defaultdict(list)
    for build in course.builds:
        unseen = int(any(is_named(e, "started") and e.get("credential_source") != "injected" for e in build.events))
        least: dict[str, int] = defaultdict(int)
        most: dict[str, int] = defaultdict(int)
        for event in build.events:
            rung, reason = str(event.get("rung")), str(event.get("reason"))
            if is_named(event, "landing_retry") and "delay_ms" in event:
                retries[f"the landing retries of {name_of(build)}"].append({"delay_ms": event["delay_ms"]})
            elif is_named(event, "provider_retry") and reason.endswith(_TRANSIENT) and "delay_ms" in event:
                least[rung], most[rung] = least[rung] + 1, most[rung] + 1
                point = {"delay_ms": event["delay_ms"], "reason": reason, "failed": [least[rung], most[rung] + unseen]}
                retries[f"the retries in rung {rung} of {name_of(build)}"].append(point)
            elif is_named(event, "provider_retry", "provider_switch", "provider_wait"):  # These need not name a rung.
                for name in {rung, *most}:
                    least[name], most[name] = 0, most[name] + 1
            elif is_named(event, "model_stage", "plan", "verification"):
                least.clear()
                if not is_named(event, "model_stage") or type(field(event, "tokens.output")) is int:
                    most[rung] = 0
    return retries


def delay_is_in_bounds(before: Sequence[Record], retry: Record) -> str | None:
    delay = retry["delay_ms"]
    if "failed" not in retry:
        return None if delay in _LANDING_MS else "a delay of 1000, 2000 or 4000 ms"
    if delay == 0 and retry["reason"].endswith("overload") and retry["failed"][1] > 1:
        return None  # The resend on a fallback model.
    low, high = (_CEILINGS_MS[min(failed, len(_CEILINGS_MS)) - 1] for failed in retry["failed"])
    return None if type(delay) in (int, float) and low / 2 <= delay <= high else f"a delay of {low // 2} to {high} ms"
