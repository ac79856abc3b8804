"""The tokens that the journals count are those that the fake served (§2.8, §4.9.5)."""

from collections.abc import Sequence

from kogen_runner.checks.sequences import field
from kogen_runner.history.record import Journal, Record
from kogen_runner.kogen.oracles.shape import served_tokens
from kogen_runner.kogen.trajectories.course import Course, is_named

_SETBACKS = ("provider_retry", "provider_switch", "provider_wait", "parallel_started")
_CUT_SHORT = ("budget", "wall_cap")


def _heard_every_reply(build: Journal) -> bool:
    """Otherwise a request may have been given up, as at the end of the budget or the landing allowance."""
    cut = any(is_named(e, *_SETBACKS) or str(e.get("reason")).endswith(_CUT_SHORT) for e in build.events)
    landed = any(is_named(event, "finished") and event.get("status") == "landed" for event in build.events)
    return landed and not cut and not any(event.get("difficulty") == "hard" for event in build.events)


async def channels(course: Course) -> dict[str, list[Record]]:
    """A point for each kind of token. The totals are equal if every request was a Build's and was heard out."""
    builds = course.builds
    answered = [record for record in course.requests if record["status"] == 200]
    usages = [served_tokens(record.get("fixture_usage")) for record in answered]
    if not builds or not answered or any(None in usage.values() for usage in usages):
        return {}  # A reply with no usage, part of one or hand-written frames: the total is not known.
    served = [(r, u) for r, u in zip(answered, usages, strict=True) if r["time_ms"] >= builds[0].started_ms]
    exact = not course.tampered and all(map(_heard_every_reply, builds))
    exact = exact and not any(record["role"] == "shaper" for record, _ in served)
    stages = [event for build in builds for event in build.events if is_named(event, "model_stage")]
    points = [
        {
            "tokens": name,
            "journalled": sum(count for e in stages if type(count := field(e, f"tokens.{name}")) is int),
            "at least": sum(usage[name] or 0 for _, usage in served) if exact else 0,
            "at most": sum(usage[name] or 0 for usage in usages),
        }
        for name in usages[0]
    ]
    return {"the sums over model_stage events": points}


def adds_up(before: Sequence[Record], total: Record) -> str | None:
    least, most = total["at least"], total["at most"]
    if least <= total["journalled"] <= most:
        return None
    return f"the {most if least == most else f'{least} to {most}'} {total['tokens']} tokens that the fake served"
