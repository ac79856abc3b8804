"""Gives an instance its origin and checkout. Git builds each distinct fixture once; later instances get a copy."""

import os
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

from kogen_runner.world.folders import remove, write_file
from kogen_runner.world.git import Git

Files = tuple[tuple[str, bytes, int], ...]
"""Each file's path, bytes and mode."""

_MAX_TEMPLATES = 64
_CASE_FOLDER = b"\0case\0"


@dataclass(frozen=True)
class Blueprint:
    fixture: str
    files: Files
    topology: str
    branch: str
    object_format: str


@dataclass
class _Template:
    folders: list[str]
    files: list[tuple[str, bytes, int]]


_templates: OrderedDict[Blueprint, _Template] = OrderedDict()


def origin_name(topology: str) -> str:
    return {"clone": "origin.git", "nonbare": "origin", "single": "checkout"}[topology]


def read_tree(root: Path, top: Path) -> list[tuple[str, bytes, int]]:
    """The files below `top`, with paths from `root`."""
    paths = sorted(Path(parent, name) for parent, _, names in os.walk(top) for name in names)
    return [(str(p.relative_to(root)), p.read_bytes(), p.stat().st_mode & 0o777) for p in paths]


async def create(blueprint: Blueprint, root: Path, git: Git) -> None:
    names = sorted({origin_name(blueprint.topology), "checkout"})
    if (template := _templates.get(blueprint)) is None:
        await _build(blueprint, root, git)
        _templates[blueprint] = _remember(root, names)
        if len(_templates) > _MAX_TEMPLATES:
            _templates.popitem(last=False)
        return
    _templates.move_to_end(blueprint)
    _copy(template, root)
    for name in names:
        if name != "origin.git":
            # The index records the template's inodes; plumbing would take every file for changed.
            await git.do(root / name, "update-index", "--refresh")


async def _build(blueprint: Blueprint, root: Path, git: Git) -> None:
    bare = blueprint.topology == "clone"
    origin = root / origin_name(blueprint.topology)
    tree = root / "seed" if bare else origin
    tree.mkdir()
    for name, data, mode in blueprint.files:
        write_file(tree / name, data, mode)
    options = [f"--initial-branch={blueprint.branch}", f"--object-format={blueprint.object_format}", "--template="]
    await git.do(root, "init", "--quiet", *options, *(["--bare"] if bare else []), origin.name)
    git_dir = origin if bare else origin / ".git"
    where = [f"--git-dir={git_dir}", "--work-tree=."]
    await git.do(tree, *where, "add", "--all")
    await git.do(tree, *where, "commit", "--quiet", "--allow-empty", "-m", f"Initial {blueprint.fixture} fixture")
    await git.do(origin, "-c", "repack.writeBitmaps=false", "repack", "-a", "-d", "-n", "--quiet")
    if bare:
        for leftover in (tree, origin / "index", origin / "logs", origin / "COMMIT_EDITMSG"):
            remove(leftover)
    if blueprint.topology != "single":
        await git.do(root, "clone", "--quiet", "--no-hardlinks", "--template=", str(origin), "checkout")
    for folder in (git_dir, root / "checkout" / ".git"):
        for name in ("hooks", "info"):
            (folder / name).mkdir(exist_ok=True)


def _remember(root: Path, names: list[str]) -> _Template:
    folders = [os.path.relpath(parent, root) for name in names for parent, _, _ in os.walk(root / name)]
    files = [
        (path, data.replace(os.fsencode(root), _CASE_FOLDER) if path == "checkout/.git/config" else data, mode)
        for name in names
        for path, data, mode in read_tree(root, root / name)
    ]
    return _Template(folders, files)


def _copy(template: _Template, root: Path) -> None:
    for folder in template.folders:
        os.mkdir(f"{root}/{folder}")
    for path, data, mode in template.files:
        with open(os.open(f"{root}/{path}", os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data.replace(_CASE_FOLDER, os.fsencode(root)) if path == "checkout/.git/config" else data)
