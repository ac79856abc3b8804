"""The two files being shaped, and the validation steps that need no model (§3.2.3 steps 1 to 6 and 9)."""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kogen_control.building.checks import run_acceptance_checks
from kogen_control.cli.project import Project
from kogen_control.cli.signals import on_signal
from kogen_control.common import Failure, Json, read, remove, text_of, write
from kogen_control.custody.git import git
from kogen_control.custody.site import Site
from kogen_control.custody.workspace import Workspace
from kogen_control.formats import globs, lint
from kogen_control.formats.artefacts import warning
from kogen_control.formats.intent import Intent, intent_path
from kogen_control.formats.ledger import Acceptance, run_acceptance
from kogen_control.formats.manifest import gate_patterns
from kogen_control.formats.setup_cache import prepare, setup_key
from kogen_control.shaping.normalise import normalise, reclassify


class Draft:
    def __init__(self, project: Project, slug: str, request: bytes, run_dir: str) -> None:
        self.project = project
        self.slug = slug
        self.request = request
        self.paths = (intent_path(slug), project.adapter.source_path(slug))
        self.site = Site(project, project.checkout, run_dir, in_build=False)
        head = git(["rev-parse", "HEAD"], project.checkout).checked()
        self.checkout = Workspace(project.checkout, project.local, head, f"{run_dir}/checkout.git")
        self.gate_paths = gate_patterns(project, project.local.entries(head))
        with self._alone():
            prepare(self.site, setup_key(project, project.local, project.local.tree_of(head), self.site.env))

    def read(self, path: str) -> bytes | None:
        return read(f"{self.project.checkout}/{path}")

    @property
    def test(self) -> bytes:
        return self.read(self.paths[1]) or b""

    def missing(self) -> list[str]:
        return [path for path in self.paths if self.read(path) is None]

    def _save(self, data: bytes) -> Intent:
        write(f"{self.project.checkout}/{self.paths[0]}", data)
        try:
            return Intent(data)
        except Failure as failure:
            raise Failure("candidate/intent_parse_failed", failure.detail) from None

    def parsed(self) -> Intent:
        """Steps 1 and 2."""
        intent = self._save(normalise(self.read(self.paths[0]) or b"", self.request))
        if errors := list(lint.errors(intent, self.slug)):
            raise Failure("candidate/intent_lint_failed", "\n".join(["the Intent needs changes", *map(str, errors)]))
        return intent

    def check_gate_declaration(self, intent: Intent) -> None:
        """Step 3."""
        words = re.findall(r"[\w./-]+", f"{intent.notes}\n{text_of(self.test)}") if not intent.changes_gate else []
        for word in (word.rstrip(".").removeprefix("./") for word in words):
            if any(globs.matches(pattern, word) for pattern in self.gate_paths):
                detail = f"Gate-path edit requires `changes_gate: true`; matched path {word}."
                raise Failure("candidate/undeclared_gate_path", detail)

    def format(self) -> bool:
        """Step 4. False if the formatter is missing."""
        adapter = self.project.adapter
        argv = self.project.config.format or adapter.formatter() or []
        for path in (path for path in self.paths if argv and path.endswith(adapter.formats)):
            command = [part.replace("{path}", path) for part in argv]
            if self.site.run("format", command if command != argv else [*argv, path]).unavailable:
                return False
        return True

    def run_on_base(self, intent: Intent) -> Acceptance:
        """Step 5, and the run of step 6."""
        with self._alone(), self._staged():
            before = self.checkout.tree()
            try:
                run_acceptance_checks(self.site, self.slug)
            except Failure as failure:
                if failure.kind != "check":
                    raise
                raise Failure(f"candidate/{failure.reason}", failure.detail) from None
            acceptance = run_acceptance(self.site, self.slug, intent.ids)
            # Another shaping of this checkout may write its own draft meanwhile.
            changed = [path for path in self.checkout.changed(before, self.checkout.tree()) if path[:7] != ".kogen/"]
        acceptance.require_runner()
        if changed:
            raise Failure("candidate/tree_mutated", f"the test or its checks changed {', '.join(changed)}")
        if acceptance.problem:
            tail = acceptance.result.tail(20)
            raise Failure(f"candidate/{acceptance.problem}", "\n".join(["the test did not run on the base", *tail]))
        return acceptance

    def reclassified(self, intent: Intent, base: Acceptance) -> tuple[Intent, list[Json]]:
        """Step 6."""
        moves = {
            "test": [item.id for item in intent.items if item.kind != "test" and "failed" in base.statuses[item.id]],
            "test keep": [item.id for item in intent.items if item.kind == "test" and base.passed(item.id)],
        }
        intent = self._save(reclassify(intent, {item: kind for kind, ids in moves.items() for item in ids}))
        if unproven := [item for item in intent.ids if not {"passed", "failed"} & set(base.statuses[item])]:
            raise Failure("candidate/acceptance_item_untested", f"no test ran for {', '.join(unproven)}")
        if not any(set(base.statuses[item.id]) == {"failed"} for item in intent.items):
            raise Failure("candidate/all_items_keep", "at least one item must be fully red on the base")
        return intent, [
            warning("shape_reclassified", f"reclassified as {kind} after the run on the base", ids)
            for kind, ids in moves.items()
            if ids
        ]

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two shapings of one checkout take turns at running commands in it."""
        folder = os.open(self.project.checkout, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    @contextmanager
    def _staged(self) -> Iterator[None]:
        """The test at its candidate path. Step 9 leaves that path as it was."""
        path = f"{self.project.checkout}/{self.project.adapter.candidate_path(self.slug)}"
        previous = read(path)

        def restore(_signal: str = "") -> None:
            if previous is not None:
                write(path, previous)
                return
            remove(path)
            with suppress(OSError):
                os.removedirs(os.path.dirname(path))

        try:
            with on_signal(restore):
                write(path, self.test)
                yield
        finally:
            restore()
