"""A repository as plain values: its refs, their commits, and the files that each commit changed."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from kogen_runner.world.evidence import is_present, read_file
from kogen_runner.world.git import Git

_TEXT_BYTES = 1 << 16
_DEEPEST = 100


def text_of(data: bytes | bytearray) -> str:
    return data.decode(errors="backslashreplace")


def lines_of(data: bytes | bytearray) -> list[Any]:
    """Each line that is a JSON object or list becomes that value. A text that ends a line ends with an empty one."""
    lines: list[Any] = list(text_of(data).split("\n"))
    for number, line in enumerate(lines):
        if line.startswith(("{", "[")):
            with contextlib.suppress(orjson.JSONDecodeError):
                lines[number] = orjson.loads(line)
    return lines


def _content(path: str, data: bytes) -> Any:
    if len(data) > _TEXT_BYTES or b"\0" in data:
        return f"{len(data):,} bytes with SHA-256 {hashlib.sha256(data).hexdigest()}"
    if path.endswith(".json"):
        with contextlib.suppress(orjson.JSONDecodeError):
            return orjson.loads(data)
    return lines_of(data)


class Repository:
    """Read whole, with two git commands."""

    def __init__(self, refs: dict[str, str], dump: bytes) -> None:
        self.refs = refs
        self._objects: dict[str, bytes] = {}
        self.commits: set[str] = set()
        at = 0
        while at < len(dump):
            start = dump.index(b"\n", at) + 1
            name, kind, size = dump[at:start].decode().split()
            self._objects[name], at = dump[start : start + int(size)], start + int(size) + 1
            self.commits.update([name] if kind == "commit" else [])

    @classmethod
    async def read(cls, git: Git, path: Path) -> "Repository":
        return cls(await git.refs(path), await git.read(path, "cat-file", "--batch-all-objects", "--batch"))

    def _headers(self, commit: str, name: str) -> list[str]:
        lines = text_of(self._objects.get(commit, b"")).partition("\n\n")[0].split("\n")
        return [line.removeprefix(f"{name} ") for line in lines if line.startswith(f"{name} ")]

    def _entries(self, tree: str, folder: str = "") -> Iterator[tuple[str, tuple[str, str]]]:
        data, at = self._objects.get(tree, b""), 0
        while at < len(data):
            end = data.index(b"\0", at)
            mode, _, name = text_of(data[at:end]).partition(" ")
            at = end + 1 + len(tree) // 2
            if mode == "40000":
                yield from self._entries(data[end + 1 : at].hex(), f"{folder}{name}/")
            else:
                yield folder + name, (mode, data[end + 1 : at].hex())

    def files(self, commit: str, since: str = "") -> dict[str, Any]:
        """Those that differ from another commit's, or all. A deleted one is None."""
        new, old = (dict(self._entries("".join(self._headers(one, "tree")))) for one in (commit, since))
        changed = {
            path: {"mode": mode, "content": _content(path, self._objects.get(blob, blob.encode()))}
            for path, (mode, blob) in new.items()
            if old.get(path) != (mode, blob)
        }
        return changed | {path: None for path in old if path not in new}

    def history(self, ref: str, told: set[str]) -> list[Any]:
        """Along first parents, newest first. It ends with the bare id of a commit that was already `told`.

        Only a branch's commits are given as changes: whether a file with a time in it changed depends on the clock.
        """
        history: list[Any] = []
        commit = self.refs[ref]
        while commit in self.commits and commit not in told and len(history) < _DEEPEST:
            told.add(commit)
            parents = self._headers(commit, "parent")
            people = {
                who: "".join(self._headers(commit, who)).rpartition("> ")[0] + ">" for who in ("author", "committer")
            }
            message = text_of(self._objects[commit]).partition("\n\n")[2].split("\n")
            files = self.files(commit, parents[0] if parents and ref.startswith("refs/heads/") else "")
            history.append({"id": commit, "parents": parents, **people, "message": message, "files": files})
            commit = parents[0] if parents else ""
        return [*history, commit] if commit else history


def found_in(root: Path) -> list[Path]:
    """The repositories of a case folder, those that the case made or moved among them. Bare ones come first."""
    marks = [mark for pattern in ("*/objects", "*/.git", "*/*/.git") for mark in sorted(root.glob(pattern))]
    folders = [mark.parent for mark in marks if mark.name == ".git" or mark.with_name("HEAD").is_file()]
    return [f for f in folders if f.resolve() == f and f.relative_to(root).parts[0] not in ("home", "tmp")]


async def uncommitted(git: Git, checkout: Path) -> dict[str, Any]:
    """The files of a work tree that git reports as changed or untracked."""
    status = await git.read(checkout, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    files = {}
    for line in filter(None, status.split(b"\0")):
        name, path = text_of(line[3:]), checkout / os.fsdecode(line[3:])
        if path.is_symlink() or path.is_dir() or not is_present(path):
            content = text_of(os.fsencode(os.readlink(path))) if path.is_symlink() else None
        else:
            content = _content(name, read_file(path))
        files[name] = {"status": text_of(line[:2]), "content": content}
    return files
