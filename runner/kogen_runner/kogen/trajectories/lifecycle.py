"""A Build's events follow its lifecycle (§2.8, §3.4). Events that the table does not name may come at any time."""

from collections.abc import Iterator, Sequence

from kogen_runner.history.record import Record
from kogen_runner.kogen.trajectories.course import Course, name_of

_START = {"verification": "", "plan": "planned", "rung_started": "in a rung", "commit_result": "committed"}
_RUNG = {"rung_started": "in a rung", "verification": "", "repair": "", "audit": "", "rung_finished": "after a rung"}
_CHOICE = {"selection": "", "commit_result": "committed"}
_LANDING = {"landing_prepared": "landing"} | dict.fromkeys(
    ("verification", "repair", "audit", "rung_finished", "commit_result", "landing_retry", "selection"), ""
)
_STOP = {"finished": "over"}

# For each state, the events that may come, and the state that each leads to; an empty one keeps the state.
# `_START` allows for a witness (B3) and for recipes with no plan. Rungs may run side by side, so one may go on after
# another has finished. A Build may stop, or crash and be closed by recovery, at any step.
TABLE: dict[str, dict[str, str]] = {
    "not started": {"started": "started"} | _STOP,
    "started": {"sandbox_unavailable": "", "base_moved_at_start": "on its base", "selection": ""} | _START | _STOP,
    "on its base": {"selection": ""} | _START | _STOP,
    "planned": {"rung_started": "in a rung", "selection": ""} | _STOP,
    "in a rung": _RUNG | _STOP,
    "after a rung": _RUNG | _CHOICE | _STOP,
    "committed": _LANDING | _STOP,
    "landing": _LANDING | {"finished (landed)": "over"} | _STOP,
    "over": {},
}
_NAMED = {name for events in TABLE.values() for name in events}


def _name(event: Record) -> str:
    landed = event.get("event") == "finished" and event.get("status") == "landed"
    return "finished (landed)" if landed else str(event.get("event"))


def _steps(events: list[Record]) -> Iterator[Record]:
    state = "not started"
    for name in filter(_NAMED.__contains__, map(_name, events)):
        yield {"step": name, "state": state}
        state = TABLE[state].get(name) or state


async def channels(course: Course) -> dict[str, list[Record]]:
    """Each event that the table names, with the state in which it came."""
    return {f"the steps of {name_of(build)}": list(_steps(build.events)) for build in course.builds}


def follows_the_table(before: Sequence[Record], point: Record) -> str | None:
    allowed = TABLE[point["state"]]
    if point["step"] in allowed:
        return None
    return f"{' or '.join(allowed) or 'no further step'}, since the Build is {point['state']}"
