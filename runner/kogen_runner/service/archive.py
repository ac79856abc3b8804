"""Uploads and evidence as tar archives. Unpacking trusts nothing in one."""

import gzip
import os
import tarfile
from pathlib import Path
from typing import IO

from kogen_fake.validation import InvalidInput

MAX_MEMBERS = 200_000


def pack(source: Path, target: IO[bytes], *, follow_outside: bool = False, leave_out: str = "") -> None:
    """A folder's content, or one file. The same content always gives the same bytes.

    A link stays a link, unless it leads outside the folder and `follow_outside` is set.
    """
    root = source.resolve()

    def add(path: Path, name: str, above: tuple[Path, ...] = (root,)) -> None:
        if follow_outside and path.is_symlink() and not path.resolve().is_relative_to(root):
            link, path = path, path.resolve(strict=True)
            if any(folder.is_relative_to(path) for folder in above):
                raise InvalidInput(str(link), "is a link to a folder that contains it")
        member = tarfile.TarInfo(name)
        member.mode = path.lstat().st_mode & 0o777
        if path.is_symlink():
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
            if os.path.isabs(member.linkname) and path.resolve().is_relative_to(root):
                member.linkname = os.path.relpath(path.resolve(), path.parent)
            tar.addfile(member)
        elif path.is_dir():
            member.type = tarfile.DIRTYPE
            tar.addfile(member)
            for child in sorted(path.iterdir()):
                add(child, f"{name}/{child.name}", (*above, path))
        elif path.is_file():
            member.size = path.stat().st_size
            with path.open("rb") as file:
                tar.addfile(member, file)

    with gzip.GzipFile("", "wb", 1, target, mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w") as tar:
        if root.is_dir():
            for child in sorted(root.iterdir()):
                if child.name != leave_out:
                    add(child, child.name)
        else:
            add(root, source.name)


def unpack(source: IO[bytes], folder: Path, max_bytes: int, what: str) -> None:
    """Links may point anywhere, as a virtual environment's do, but nothing is written through one that leads out."""
    folder.mkdir()
    try:
        with tarfile.open(fileobj=source) as tar:
            for count, member in enumerate(tar, 1):
                target = folder / member.name
                if not Path(os.path.realpath(target)).is_relative_to(folder.resolve()) or ".." in target.parts:
                    raise InvalidInput(what, f'"{member.name}" would be written outside its folder')
                if count > MAX_MEMBERS:
                    raise InvalidInput(what, f"has more than {MAX_MEMBERS} files")
                (target if member.isdir() else target.parent).mkdir(parents=True, exist_ok=True)
                if member.issym():
                    target.symlink_to(member.linkname)
                elif (member.isfile() or member.islnk()) and (content := tar.extractfile(member)):
                    with target.open("xb") as file:
                        while chunk := content.read(1 << 20):
                            if (max_bytes := max_bytes - file.write(chunk)) < 0:
                                raise InvalidInput(what, "is too large for the worker's disk limit when unpacked")
                    target.chmod(member.mode & 0o777 | 0o600)
                elif not member.isdir():
                    raise InvalidInput(what, f'"{member.name}" is not a file, a folder or a link')
    except tarfile.TarError:
        raise InvalidInput(what, "is not a whole tar archive") from None
    except (OSError, EOFError, KeyError) as error:
        raise InvalidInput(what, f"cannot be unpacked: {error}") from None
