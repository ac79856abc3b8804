"""Where project and candidate code runs: a folder, its environment (§5.2) and its confinement (§5.3)."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache

from kogen_control.cli.project import Project
from kogen_control.common import Failure
from kogen_control.custody import process, sandbox
from kogen_control.custody.environment import child_env
from kogen_control.custody.git import git
from kogen_control.formats.config import CheckSpec

_serial = itertools.count(1)


@cache
def confinement(wanted: bool) -> tuple[str, str | None]:
    """`confined`, `off`, or `unconfined` with the reason."""
    if not wanted:
        return "off", None
    reason = None if os.environ.get("KOGEN_SANDBOXED") == "1" else sandbox.unavailable()
    return ("unconfined", reason) if reason else ("confined", None)


def project_env(project: Project, folder: str, run_dir: str) -> dict[str, str]:
    adapter = project.adapter
    return child_env(project.checkout, folder, run_dir, adapter.homes, adapter.env | project.config.env)


class Site:
    """In a Build the checkout and the origin are out of bounds. Shaping and approval only lose the secrets."""

    def __init__(
        self, project: Project, folder: str, run_dir: str, in_build: bool, env: dict[str, str] | None = None
    ) -> None:
        self.project = project
        self.folder = folder
        self.run_dir = run_dir
        self.env = env or project_env(project, folder, run_dir)
        os.makedirs(f"{run_dir}/logs", exist_ok=True)
        mode, _ = confinement(project.config.sandbox)
        self._watched = in_build and mode == "unconfined"
        self._confine = None
        if mode == "confined" and os.environ.get("KOGEN_SANDBOXED") != "1":
            guarded = [project.checkout, project.local.git_dir, project.origin_path, project.origin.git_dir]
            bounds = ([*guarded, f"{run_dir}/git"], [folder, run_dir]) if in_build else ([], [])
            self._confine = sandbox.Sandbox(folder, *bounds).enter

    def private_path(self, name: str) -> str:
        """A new file name in the run's logs."""
        return f"{self.run_dir}/logs/{next(_serial):04}-{re.sub(r'[^A-Za-z0-9._-]+', '-', name)[-80:]}"

    def run(
        self,
        name: str,
        argv: Sequence[str],
        timeout_s: float = process.DEFAULT_TIMEOUT_S,
        env: Mapping[str, str] | None = None,
    ) -> process.Result:
        before = self._guarded_state()
        log = self.private_path(f"{name}.log")
        result = process.run(argv, self.folder, {**self.env, **(env or {})}, log, timeout_s, self._confine)
        if self._guarded_state() != before:
            raise Failure("controller/sandbox_escape", f"{name} changed the checkout or the origin")
        return result

    def run_spec(self, kind: str, spec: CheckSpec, path: str | None = None) -> process.Result:
        """Run a project command. Its `timeout_ms` is never scaled."""
        argv = [part.replace("{path}", path) for part in spec.argv] if path else spec.argv
        return self.run(f"{kind}-{spec.name}", argv, spec.timeout_ms / 1000)

    def _guarded_state(self) -> object:
        """Without confinement, a write to the checkout or the origin is detected instead of prevented."""
        if not self._watched:
            return None
        checkout, unlocked = self.project.checkout, {"GIT_OPTIONAL_LOCKS": "0"}
        status = git(["status", "--porcelain=v2", "--branch", "-uno"], checkout, env=unlocked).text
        edits = git(["diff-files", "-p"], checkout).out if "\n1 " in status else b""
        moving = ("refs/kogen/intents/", "refs/kogen/candidates/", "refs/kogen/witness")  # by Kogen itself
        refs = {name: ref for name, ref in self.project.origin.refs().items() if not name.startswith(moving)}
        return status, edits, refs
