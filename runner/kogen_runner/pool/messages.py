"""What the parent and a worker say to each other: one JSON line each way for an instance.

While it works, the worker also sends a blank line every second, to show that it is not stuck.
"""

from typing import Any, Literal

import msgspec

from kogen_runner.world.settings import Settings


class Job(msgspec.Struct):
    settings: Settings
    label: str | None
    case: dict[str, Any]
    conduct: Literal["fixed", "raw"] | None = None
    """For `diff`: also report what the implementation did, as far as the spec fixes it, or all of it."""
