"""What the service's API takes and gives. The OpenAPI description is made from these types."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

MIB = 1 << 20

Project = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$(?!\n)", max_length=100)]
Line = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]*$(?!\n)", max_length=300)]
Argument = Annotated[str, Meta(pattern=r"^[^\x00]*$", max_length=65536)]
Variable = Annotated[str, Meta(pattern=r"^[^\x00=]+$")]

State = Literal["queued", "running", "finished", "cancelled", "refused", "lost"]
ACTIVE = ("queued", "running")


class Submission(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """What to run, and how to judge it. The fields mean what the flags of `submit` mean."""

    project: Project | None = None
    revision: Line = ""
    entry: Annotated[
        Line | None,
        Meta(description="The executable's path in the uploaded tar archive. Null if the upload is the executable."),
    ] = None
    profiles: list[Line] = []
    cases: list[Line] = []
    tags: list[Line] = []
    skip_needs: list[Line] = []
    env: dict[Variable, Argument] = {}
    time_scale: Annotated[float, Meta(gt=0, le=1e6)] = 0.01
    run_timeout: Annotated[float, Meta(gt=0, le=1e6)] = 180.0
    advisory: Annotated[list[Line], Meta(description="Profiles whose results do not decide the gate.")] = []
    expectations: Annotated[dict[str, str], Meta(description="The class of each excused failure, by case id.")] = {}
    require_complete: bool = True


class Run(msgspec.Struct, kw_only=True):
    id: str
    project: str
    revision: str
    state: State
    green: Annotated[bool, Meta(description="The gate. False until the run has finished.")]
    reason: Annotated[str, Meta(description="Why an ended run is not green.")]
    created: Annotated[float, Meta(description="Seconds since 1970, as is `ended`.")]
    ended: float | None
    total: int
    counts: Annotated[dict[str, int], Meta(description="Finished cases, by status.")]
    upload_sha256: str
    implementation_sha256: str | None
    suite_digest: str | None
    platform: str | None


class Change(msgspec.Struct):
    """A run, against the last verdict that each of its cases had in the project's earlier runs."""

    run: Run
    broke: list[str]
    fixed: list[str]


class Caller(msgspec.Struct):
    project: Annotated[str | None, Meta(description="Null for the operator.")]
    upload_bytes: Annotated[int, Meta(description="The most that a submission may hold.")]
    workers: int


class NewToken(msgspec.Struct, forbid_unknown_fields=True):
    project: Project


class Token(msgspec.Struct, omit_defaults=True):
    id: str
    project: str
    created: float
    token: Annotated[str | None, Meta(description="Shown once, when it is made.")] = None
