"""The keys of a case file. Steps are typed by their own table, in `steps`."""

from typing import Annotated, Any, Literal

import msgspec

from kogen_runner.values import Strict, Text

Scope = Literal["implementation", "measurement-boundary"]
TrajectoryName = Literal[
    "bounded_retries",
    "falling_repairs",
    "growing_input",
    "lifecycle",
    "no_credentials",
    "token_totals",
    "verified_landing",
]


class RowSource(Strict):
    data: str | None = None
    pointer: str = ""
    generator: Literal["help_pages", "help_pages_v1_2"] | None = None

    def __post_init__(self) -> None:
        if (self.data is None) == (self.generator is None):
            raise ValueError('give either "data" or "generator"')


class ArgvLog(Strict):
    target: Literal["stubs", "TMP", "TMPDIR"] = "stubs"
    path: str | None = None

    def __post_init__(self) -> None:
        if self.target == "TMPDIR" and self.path is None:
            raise ValueError('the target TMPDIR needs a "path" to read the log back from')


class Header(msgspec.Struct, kw_only=True):
    """What is known of a case before its rows are applied: enough to list, select and schedule it."""

    id: Annotated[str, msgspec.Meta(min_length=1)]
    profile: str = ""
    title: str = ""
    spec: str | list[str] = []
    notes: Text = ""
    tags: list[str] = []
    scope: Scope = "implementation"
    status: Literal["unimplemented"] | None = None
    reason: str = ""
    needs: list[str] = []
    serial: bool = False
    race: str = ""
    """Why two runs of one implementation may differ in this case. Only `diff` reads it."""
    rows: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1)] | None = None
    rows_from: RowSource | None = None
    rows_zip: list[dict[str, Any]] | None = None


class Case(Header, forbid_unknown_fields=True, kw_only=True):
    """One instance of a case: its row is substituted and its includes are spliced."""

    schema: str = msgspec.field(name="$schema", default="")
    fixture: str | None = None
    topology: Literal["clone", "single", "nonbare"] = "clone"
    base_branch: str = "main"
    object_format: Literal["sha1", "sha256"] = "sha1"
    project: dict[str, Any] | None = None
    project_yaml: Text | None = None
    fixture_files: dict[str, Text] = {}
    fixture_remove: list[str] = []
    acceptance_ext: str | None = None
    env: dict[str, str | None] = {}
    time_scale: Annotated[float, msgspec.Meta(gt=0)] | None = None
    sandbox_unavailable: bool = False
    auth: Literal["injected", "owned", "none"] = "injected"
    auth_expired: bool = False
    git_identity: bool = True
    stub_mise: bool = True
    argv_log: bool | ArgvLog = False
    fake: bool | None = None
    fake_proxy: bool = False
    fake_config: dict[str, Any] = {}
    script: list[Any] = []
    allow_unmatched: bool = False
    allow_remaining: bool = False
    skip_trajectories: list[TrajectoryName] = []
    steps: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1)]
