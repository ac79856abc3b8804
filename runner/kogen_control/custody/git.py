"""Kogen's own git calls (§5.2): the base environment, no hooks, and content through stdin, never argv."""

import hashlib
import os
import time
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kogen_control.common import Failure, bytes_of, text_of, write
from kogen_control.custody import process
from kogen_control.custody.environment import base_env

NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "maintenance.auto=false")


class Output(NamedTuple):
    code: int
    out: bytes
    err: bytes

    @property
    def text(self) -> str:
        return text_of(self.out).removesuffix("\n")

    def checked(self) -> str:
        if self.code:
            raise Failure("controller/git_failed", " ".join(text_of(self.err).split()))
        return self.text

    def fields(self) -> list[str]:
        """The entries of `-z` output."""
        return text_of(self.out).split("\0")[:-1]


class Ref(NamedTuple):
    sha: str
    time: int
    target: str
    is_head: bool


def git(args: Sequence[str], cwd: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Output:
    try:
        return Output(*process.capture(["git", *NO_HOOKS, *args], cwd, {**base_env(), **(env or {})}, stdin))
    except FileNotFoundError as error:
        raise Failure("environment/tool_missing", f"{error.filename} is not available") from None


class Repo:
    """A git directory: its refs and its objects."""

    def __init__(self, git_dir: str, object_format: str) -> None:
        self.git_dir = git_dir
        self.object_format = object_format

    def run(self, *args: str, stdin: bytes = b"") -> Output:
        return git([f"--git-dir={self.git_dir}", *args], self.git_dir, stdin)

    def refs(self, *patterns: str) -> dict[str, Ref]:
        layout = "--format=%(refname) %(objectname) %(committerdate:unix) %(symref) %(HEAD)"
        rows = (line.split(" ", 4) for line in self.run("for-each-ref", layout, *patterns).checked().splitlines())
        return {name: Ref(sha, int(when or 0), target, head == "*") for name, sha, when, target, head in rows}

    def ref(self, name: str) -> str | None:
        return self.run("rev-parse", "--verify", "-q", name).text or None

    def tree_of(self, commit: str) -> str:
        return self.run("rev-parse", f"{commit}^{{tree}}").checked()

    def swap_ref(self, name: str, new: str, old: str | None) -> bool:
        """Compare and swap; with no `old`, create only."""
        return not self.run("update-ref", name, new, old or "").code

    def delete_ref(self, name: str, old: str) -> bool:
        return not self.run("update-ref", "-d", name, old).code

    def is_ancestor(self, commit: str, of: str) -> bool:
        return not self.run("merge-base", "--is-ancestor", commit, of).code

    def entries(self, commit: str) -> dict[str, tuple[str, str]]:
        """Every file of a commit: path → (mode, blob id)."""
        listed = self.run("ls-tree", "-r", "-z", "--full-tree", commit)
        listed.checked()
        rows = (field.split("\t", 1) for field in listed.fields())
        return {path: (meta[:6], meta.split()[2]) for meta, path in rows if " blob " in meta}

    def objects(self, names: Sequence[str]) -> list[bytes | None]:
        """The content of each named object, or None for a missing one, in one call."""
        if not names:
            return []
        out = self.run("cat-file", "--batch", stdin=bytes_of("\n".join(names) + "\n")).out
        found: list[bytes | None] = []
        start = 0
        for _ in names:
            end = out.index(b"\n", start)
            size = out[start:end].rpartition(b" ")[2]
            found.append(out[end + 1 : end + 1 + int(size)] if size.isdigit() else None)
            start = end + 1 + (int(size) + 1 if size.isdigit() else 0)
        return found

    # Kogen's bookkeeping commits are stored as loose objects directly, since git needs a process for each object.

    def store(self, kind: str, data: bytes) -> str:
        raw = b"%s %d\0%s" % (kind.encode(), len(data), data)
        sha = hashlib.new(self.object_format, raw).hexdigest()
        path = f"{self.git_dir}/objects/{sha[:2]}/{sha[2:]}"
        if not os.path.exists(path):
            write(path, zlib.compress(raw), 0o444)
        return sha

    def store_tree(self, files: Mapping[str, bytes]) -> str:
        """A tree of plain files."""
        rows: dict[str, tuple[str, str]] = {}  # keyed as git sorts: a folder's name ends with a slash
        for path, data in files.items():
            name, slash, _ = path.partition("/")
            if not slash:
                rows[name] = ("100644", self.store("blob", data))
            elif name + slash not in rows:
                below = {p.partition("/")[2]: d for p, d in files.items() if p.startswith(name + slash)}
                rows[name + slash] = ("40000", self.store_tree(below))
        body = b"".join(
            bytes_of(f"{mode} {name.rstrip('/')}\0") + bytes.fromhex(sha) for name, (mode, sha) in sorted(rows.items())
        )
        return self.store("tree", body)

    def store_commit(
        self, tree: str, parent: str | None, message: str, author: str | None = None, committer: str | None = None
    ) -> str:
        who = author or f"Kogen <kogen@localhost> {int(time.time())} +0000"
        parents = f"parent {parent}\n" if parent else ""
        people = f"author {who}\ncommitter {committer or who}\n"
        return self.store("commit", bytes_of(f"tree {tree}\n{parents}{people}\n{message}"))
