"""`suite.json`: what a suite says about the agent that it tests. Every default is Kogen's."""

import msgspec

from kogen_runner.values import Strict

KOGEN_PROFILES = "cli state approval shape build ladder provider custody format exunit v1.2 v1.3".split()  # noqa: SIM905


class Journal(Strict):
    """Where an agent writes its journals: JSON Lines files, one for each run, in the order of their paths."""

    glob: str
    event_field: str = "event"


class Manifest(Strict):
    name: str = "kogen-conformance"
    spec_revision: str | None = None
    command: str = "kogen"
    profiles: list[str] = msgspec.field(default_factory=list)
    env: dict[str, str | None] = {}
    role_markers: dict[str, str] | None = None
    journal: Journal | None = None
    output_rules: bool | None = None
    trajectories: bool = False
    """Whether Kogen's trajectory rules are checked at the end of every case."""

    @property
    def is_kogen(self) -> bool:
        return self.command == "kogen"

    @property
    def has_output_rules(self) -> bool:
        return self.is_kogen if self.output_rules is None else self.output_rules

    @property
    def profile_order(self) -> list[str]:
        return self.profiles or (KOGEN_PROFILES if self.is_kogen else [])
