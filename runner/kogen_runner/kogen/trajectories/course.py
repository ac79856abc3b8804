"""What Kogen's trajectory rules draw their channels from."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from kogen_runner.history.record import Journal, Record
from kogen_runner.world.world import World


@dataclass
class Course:
    world: World
    builds: list[Journal]
    """Those that only the implementation wrote to."""
    requests: list[Record]
    tampered: bool
    """Whether the case wrote or removed the record of some run."""


Channels = Callable[[Course], Awaitable[dict[str, list[Any]]]]


def name_of(build: Journal) -> str:
    return f"Build {build.path.parent.name[:8]}"


def is_named(event: Record, *names: str) -> bool:
    return event.get("event") in names
