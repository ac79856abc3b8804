"""Nothing lands without a green verification of that tree (§3.7.1, §3.9.3)."""

import contextlib
import re
from collections.abc import Sequence

from kogen_runner.checks.sequences import field
from kogen_runner.findings import NoEvidence
from kogen_runner.history.record import Record
from kogen_runner.kogen.trajectories.course import Course, is_named, name_of


async def channels(course: Course) -> dict[str, list[Record]]:
    """Each verification, each tree that was to land, and last the tree of the commit that did, read from the origin."""
    found = {}
    for build in course.builds:
        points: list[Record] = []
        for event in build.events:
            if is_named(event, "verification"):
                points.append({"verified": event.get("tree"), "result": event.get("result")})
            elif is_named(event, "landing_prepared") and isinstance(tree := field(event, "landing.final_tree"), str):
                points.append({"lands": tree, "according to": "landing_prepared"})
        commit = str(field(build.run, "landing.candidate_commit"))
        if build.run.get("status") == "landed" and re.fullmatch("[0-9a-f]+", commit):
            with contextlib.suppress(NoEvidence):  # The case may use another origin.
                if tree := await course.world.git.resolve(course.world.origin, f"{commit}^{{tree}}"):
                    points.append({"lands": tree, "according to": "the origin"})
        found[f"the trees of {name_of(build)}"] = points
    return found


def lands_what_was_verified(before: Sequence[Record], point: Record) -> str | None:
    if "lands" not in point or {"verified": point["lands"], "result": "green"} in before:
        return None
    return "a tree that an earlier verification found green"
