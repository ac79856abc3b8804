"""Making and removing the folders of a run. The runner deletes only what it made."""

import contextlib
import itertools
import os
import re
import shutil
import stat
from pathlib import Path


def new_folder(parent: Path, name: str) -> Path:
    """A folder that did not exist before, named after `name`."""
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", name).strip(".")[:100] or "case"
    for attempt in itertools.count(1):
        path = parent / (name if attempt == 1 else f"{name}-again-{attempt}")
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            return path
    raise AssertionError


def write_file(path: Path, data: bytes, mode: int | None = None, append: bool = False) -> None:
    """Makes the parents, and replaces a symlink rather than writing through it."""
    if os.path.lexists(path) and not stat.S_ISREG(path.lstat().st_mode):
        path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab" if append else "wb") as file:
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        file.write(data)


def remove(path: Path) -> None:
    """Removes a file or a tree, also one that an implementation made unreadable. Follows no symlink."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for parent, names, _ in os.walk(path):
            for folder in (Path(parent, name) for name in names):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)
