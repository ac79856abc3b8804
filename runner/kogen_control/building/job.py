"""What the rungs of one Build share, and the bench on which each works. A witness Build (§3.2.7) has a Job too."""

import threading
from collections.abc import Iterable

from kogen_control.building.protect import Guard
from kogen_control.cli.project import Project
from kogen_control.common import Failure, Json, warn
from kogen_control.custody.site import Site, confinement
from kogen_control.custody.workspace import Workspace
from kogen_control.formats.intent import Intent, intent_path
from kogen_control.formats.journal import Run
from kogen_control.formats.ledger import Acceptance
from kogen_control.formats.setup_cache import prepare, setup_key
from kogen_control.provider.client import Client
from kogen_control.provider.clock import Wall

STAGE_WALL_MS = 1_800_000

_warned = threading.Event()


class Job:
    def __init__(
        self, project: Project, run: Run, client: Client, intent: Intent, test: bytes, base: str, folder: str
    ) -> None:
        self.project = project
        self.config = project.config
        self.run = run
        self.slug = run.slug
        self.client = client
        self.intent = intent
        self.test = test
        self.base = base
        self.folder = folder  # where the workspaces go
        self.budget = Wall(client.clock, project.config.budget_ms)
        self.protected: Iterable[str] = ()
        self.baseline: list[Json] = []
        self.plan: str | None = None
        self.base_acceptance: Acceptance | None = None
        self.audited: set[str] = set()
        self.workspaces: list[Workspace] = []
        self.lock = threading.Lock()

    def note_confinement(self) -> None:
        """§5.3: an event for each Build, and a warning once for each command."""
        if reason := confinement(self.config.sandbox)[1]:
            self.run.event("sandbox_unavailable", reason=reason)
            if not _warned.is_set():
                _warned.set()
                warn(f"kogen: warning: sandbox unavailable: {reason}; building unconfined")


class Bench:
    """A fresh workspace of the build base, after setup (§3.4 B5)."""

    def __init__(self, job: Job, name: str) -> None:
        project, run = job.project, job.run
        self.job = job
        self.workspace = Workspace(f"{job.folder}/{run.id}-{name}", project.origin, job.base, f"{run.dir}/git/{name}")
        job.workspaces.append(self.workspace)
        self.workspace.clone()
        self.site = Site(project, self.workspace.path, run.dir, in_build=True)
        key = setup_key(project, project.origin, project.origin.tree_of(job.base), self.site.env)
        try:
            prepared = prepare(self.site, key)
        except Failure as failure:
            if failure.reason != "setup_failed":
                raise
            prepared = prepare(self.site, key)
        if prepared.reused:
            run.event("setup_reused", setup_key=key, saved_wall_ms=prepared.wall_ms)
        elif project.adapter.setup:
            run.event("phase_timing", phase="setup", wall_ms=prepared.wall_ms)

    def install(self) -> None:
        """Put the Intent and its test in place, and guard them and the manifest on the workspace's base."""
        job, adapter = self.job, self.job.project.adapter
        own = {intent_path(job.slug): job.intent.data, adapter.candidate_path(job.slug): job.test}
        self.guard = Guard(self.workspace, own, job.protected, adapter.source_path(job.slug))
        self.guard.restore()
