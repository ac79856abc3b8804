"""Commit and landing (§3.9): one commit on the base's tip, by compare and swap."""

import os
import time

from kogen_control.building.rung import Rung
from kogen_control.common import Failure, bytes_of, read, scaled, text_of, warn
from kogen_control.custody.git import git
from kogen_control.provider.clock import Wall
from kogen_control.provider.errors import ProviderError

ALLOWANCE_MS = 600_000
RETRY_DELAYS_MS = (1000, 2000, 4000)
IDLE_REPAIR_DELAY_MS = 10_000


class Parked(Exception):
    """A landable candidate could not be landed. The text is the reason."""


class Landing:
    def __init__(self, rung: Rung) -> None:
        self.rung = rung
        self.job = rung.job
        self.project = rung.job.project
        self.run = rung.job.run
        self.workspace = rung.bench.workspace
        self.branch = f"refs/heads/{self.project.base}"
        self.allowance: Wall | None = None

    def land(self) -> str:
        """The landed commit."""
        while True:
            commit = self.rung.commit = self.commit()
            if self.project.tip() == self.workspace.base and self.swap_with_retries(commit):
                return commit
            tip = self.project.tip()
            if tip == self.workspace.base:
                raise Parked("landing_retries")
            self.rebase(commit, tip)

    def commit(self) -> str:
        """The verified tree on the base, with the user's identity and signing (§2.5.4)."""
        gate, checkout = self.rung.gate, self.project.checkout
        assert gate is not None
        if self.workspace.tree() != gate.tree or self.rung.bench.guard.mismatches():
            raise Failure("controller/tree_mismatch", "the workspace changed after its verification")
        signed = git(["config", "--type=bool", "commit.gpgsign"], checkout).text == "true"
        message = bytes_of(f"{self.job.intent.title}\n\nKogen-Intent: {self.job.slug}\n")
        args = ["commit-tree", "-S" if signed else "--no-gpg-sign", "-p", self.workspace.base, gate.tree]
        made = git(args, checkout, message, {"GIT_OBJECT_DIRECTORY": f"{self.workspace.git_dir}/objects"})
        if made.code:
            raise Failure("environment/commit_failed", text_of(made.err))
        self.run.event("commit_result", commit=made.text, tree=gate.tree)
        return made.text

    def swap_with_retries(self, commit: str) -> bool:
        """§3.9.3."""
        assert self.rung.gate is not None
        landing = {
            "approval_commit": self.run.record["approval_commit"],
            "run_id": self.run.id,
            "expected_parent": self.workspace.base,
            "final_tree": self.rung.gate.tree,
            "candidate_commit": commit,
        }
        self.run.update(landing=landing)
        self.run.event("landing_prepared", landing=landing)
        for delay_ms in RETRY_DELAYS_MS:
            if not (obstacle := self.swap(commit)):
                return True
            self.run.event("landing_retry", reason=obstacle, delay_ms=delay_ms)
            time.sleep(scaled(delay_ms))
        return not self.swap(commit)

    def swap(self, commit: str) -> str | None:
        """What stood in the way, or None once the base has moved."""
        origin, incoming = self.project.origin, f"refs/kogen/incoming/{self.run.id}"
        if os.path.exists(f"{origin.git_dir}/{self.branch}.lock"):
            return "ref_locked"
        self.workspace.push(commit, incoming).checked()
        checkouts = self.checkouts_of_base()
        swapped = origin.swap_ref(self.branch, commit, self.workspace.base)
        for path, clean in checkouts.items() if swapped else ():
            if not clean or git(["read-tree", "-m", "-u", self.workspace.base, commit], path).code:
                detail = (
                    f"landed {commit} on {self.project.base}; your checkout at {path} has local changes and was not "
                    f"updated; run `git reset --keep {commit}`, or merge it yourself"
                )
                self.run.event("landing_warning", path=path, detail=detail)
                warn(f"land: warning: {detail}")
        if not origin.delete_ref(incoming, commit):
            self.run.event("cleanup_failure", detail=f"{incoming} was not deleted")
        return None if swapped else "base_moved"

    def checkouts_of_base(self) -> dict[str, bool]:
        """Each work tree of the origin that has the base checked out, and whether it is clean."""
        records = self.project.origin.run("worktree", "list", "--porcelain").text.split("\n\n")
        trees = [record.split("\n") for record in records]
        paths = [lines[0].removeprefix("worktree ") for lines in trees if f"branch {self.branch}" in lines]
        return {path: not git(["status", "--porcelain"], path).out for path in paths if os.path.isdir(path)}

    def rebase(self, commit: str, tip: str) -> None:
        """Carry the candidate to a moved base, and have its builder repair it until it is landable (§3.9.2)."""
        rung, workspace = self.rung, self.workspace
        self.allowance = self.allowance or Wall(self.job.client.clock, ALLOWANCE_MS)
        try:
            conflicts = workspace.replay(commit, tip)
        except Failure as failure:
            raise Parked("rebase_impossible") from failure
        rung.bench.install()
        unmarked = [path for path in conflicts if path not in rung.bench.guard.expected and not self.has_markers(path)]
        while True:
            conflicts, unmarked = unmarked + [path for path in conflicts if self.has_markers(path)], []
            if conflicts:
                text = f"The base moved, and these paths conflict with it: {', '.join(conflicts)}"
                self.repair("rebase_conflict", text, len(conflicts), self.allowance)
            elif (gate := rung.verify()).landable:
                return
            else:
                self.repair("rebase_red", rung.feedback(gate), gate.count, self.allowance)

    def has_markers(self, path: str) -> bool:
        data = b"\n" + (read(f"{self.workspace.path}/{path}") or b"")
        return b"\n<<<<<<< " in data or b"\n>>>>>>> " in data

    def repair(self, reason: str, text: str, count: int, allowance: Wall) -> None:
        """Only the allowance bounds the number of these."""
        developer, before = self.rung.developer, self.workspace.tree()
        if developer is None or allowance.spent:
            raise Parked(reason)
        self.rung.request_repair(reason, text, count)
        try:
            if developer.develop(allowance, capped=False) != "done":
                raise Parked(reason)
        except ProviderError as problem:
            if problem.out_of_wall:
                raise Parked(reason) from None
            raise
        if self.workspace.tree() == before:
            time.sleep(scaled(IDLE_REPAIR_DELAY_MS))  # a builder that changes nothing is not asked again at once
