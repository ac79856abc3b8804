"""Within a rung, the repair allowance only falls (§3.5). Landing repairs, after the rung, have their own (§3.9.2)."""

from collections import defaultdict
from collections.abc import Sequence

from kogen_runner.kogen.trajectories.course import Course, is_named, name_of

_REPAIRS = 6


async def channels(course: Course) -> dict[str, list[int]]:
    allowances = defaultdict(list)
    for build in course.builds:
        running = set()
        for event in build.events:
            rung = str(event.get("rung"))
            if is_named(event, "rung_started"):
                running.add(rung)
            elif is_named(event, "rung_finished"):
                running.discard(rung)
            elif is_named(event, "repair") and rung in running and type(left := event.get("repairs_left")) is int:
                allowances[f"repairs_left in rung {rung} of {name_of(build)}"].append(left)
    return allowances


def allowance_falls(before: Sequence[int], left: int) -> str | None:
    most = before[-1] - 1 if before else _REPAIRS
    return None if 0 <= left <= most else f"a number from 0 to {most}" if most >= 0 else "no further repair"
