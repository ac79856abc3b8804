"""The lines of a results file. Keys that the original runner wrote keep their names and meanings."""

from typing import Any, Literal

import msgspec

from kogen_runner.findings import Finding

RESULTS_VERSION = 1

Status = Literal["pass", "fail", "error", "skip", "unimplemented"]


class Condition(msgspec.Struct):
    condition: str
    expected: Any
    observed: Any


class Unmatched(msgspec.Struct):
    """A request that matched no script step, and why the nearest did not take it."""

    request: str
    nearest: str | None
    conditions: list[Condition]


class Entry(msgspec.Struct, omit_defaults=True):
    """One assertion that was checked, with its outcome."""

    where: str
    outcome: Literal["held", "failed"]
    step: int | None = None
    """None after the last step."""
    instance: str | None = None
    message: str = ""
    """The case's own `success` or `fail` message."""

    def __str__(self) -> str:
        place = (f"[{self.instance}] " if self.instance else "") + (f"step {self.step}" if self.step else "final")
        return f"{self.outcome:6}  {place}: {self.where}{': ' if self.message else ''}{self.message}"


class Moment(msgspec.Struct, omit_defaults=True):
    """A line of a timeline."""

    at_ms: int
    """Since the case's first command."""
    kind: str
    text: str
    bad: bool = False


class InstanceResult(msgspec.Struct, omit_defaults=True):
    instance: str | None
    status: Status = "error"
    step: int | None = None
    """The step that ended it. None before the first and after the last."""
    kind: str = ""
    findings: list[Finding] = []
    output: dict[str, str] = {}
    """The end of what the failing step's command printed."""
    unmatched: list[Unmatched] = []
    no_request: bool = False
    error: str | None = None
    reason: str | None = None
    workdir: str | None = None
    duration_ms: int = 0
    message: str = ""
    """The failing assertion's own `fail` message."""
    timeline: list[Moment] = []
    entries: list[Entry] = []
    """On their way from the worker. A results file has them on the case."""
    conduct: dict[str, Any] | None = None
    """What the implementation did, when `diff` asks. It never reaches a results file."""


class Counts(msgspec.Struct):
    total: int = 0
    passed: int = 0
    skipped: int = 0
    errors: int = 0


class Failure(msgspec.Struct, omit_defaults=True):
    instance: str | None
    messages: list[str] = []
    harness_error: str | None = None


class CaseResult(msgspec.Struct, kw_only=True):
    id: str
    profile: str
    title: str = ""
    spec: str | list[str] | None = []
    file: str = ""
    scope: str = "implementation"
    status: Status
    instances: Counts = msgspec.field(default_factory=Counts)
    failures: list[Failure] = []
    hints: list[str] = []
    duration_ms: float = 0
    workdirs: list[str] = []
    reason: str | None = None
    needs: list[str] = []
    details: list[InstanceResult] = []
    """The instances that failed or erred, as data."""
    entries: list[Entry] = []


class Shard(msgspec.Struct):
    index: int
    count: int
    selection: list[str]
    """The cases of all the shards together."""


class Meta(msgspec.Struct, kw_only=True):
    kind: Literal["meta"] = "meta"
    complete: bool | None = None
    """False until every selected case has its line. None in a file from the original runner."""
    results_version: int = 0
    suite: str = ""
    suite_version: str | None = None
    kogen: str = ""
    platform: str = ""
    git: str = ""
    started: str = ""
    time_scale: float = 1
    profiles: list[str] = []
    workdir: str = ""
    spec_revision: str | None = None
    implementation_sha256: str | None = None
    runner_version: str | None = None
    control: bool = False
    suite_digest: str | None = None
    suite_modified: bool | None = None
    """Whether the suite differs from its lock file. None if it has none."""
    selected: list[str] = []
    required: list[str] = []
    """The cases that a conformant implementation passes on this operating system."""
    clauses: list[str] = []
    """The spec's clauses, where the suite lists them."""
    rerun: list[str] = []
    """The command that runs a case again, less its `--case`."""
    shard: Shard | None = None
