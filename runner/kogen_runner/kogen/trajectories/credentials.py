"""No credential appears in output or a journal (§4.6)."""

import contextlib
from collections.abc import Sequence

from kogen_runner.checks.secrets import credentials
from kogen_runner.findings import NoEvidence
from kogen_runner.history.record import Record, own_commands
from kogen_runner.kogen.trajectories.course import Course, name_of
from kogen_runner.world.evidence import read_file


async def channels(course: Course) -> dict[str, list[Record]]:
    """Each place, with the number of credentials in it. The credentials themselves stay out of a finding."""
    world = course.world
    if not (secrets := [secret.encode() for secret in credentials(world)]):
        return {}
    places: list[tuple[str, bytes | bytearray]] = [
        (f"the output of kogen {' '.join(process.argv[1:])}", process.stdout + process.stderr)
        for process in own_commands(world)
    ]
    for build in course.builds:
        for name in ("events.jsonl", "run.json", "transcript.jsonl"):
            with contextlib.suppress(NoEvidence):
                places.append((f"{name} of {name_of(build)}", read_file(build.path.with_name(name))))
    return {"output and journals": [{"in": n, "credentials": sum(s in data for s in secrets)} for n, data in places]}


def holds_none(before: Sequence[Record], place: Record) -> str | None:
    return "no credential" if place["credentials"] else None
