"""Reads what an implementation left on disk. It may be absent, huge, corrupt or not a file at all."""

import glob
import os
import stat
from pathlib import Path
from typing import Any

import orjson

from kogen_runner.findings import NoEvidence

MAX_FILE_BYTES = 64 << 20


def is_present(path: Path) -> bool:
    """Whether anything has that name. What lies in an unreadable folder is not known to be absent."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise NoEvidence(str(path), "a readable path", str(error.strerror).lower()) from None
    return True


def require_access(folder: Path | str, mode: int = os.R_OK | os.X_OK) -> None:
    """Globs, walks and git all pass over a locked folder in silence, as if it were empty."""
    if not os.access(folder, mode, effective_ids=True) and os.path.isdir(folder):
        raise NoEvidence(str(folder), "a readable folder", "permission denied")


def files_below(top: Path) -> list[Path]:
    """All that lies below a folder, but for folders and links to them."""
    if not is_present(top):
        return []
    require_access(top)
    found = []
    for parent, folders, files in os.walk(top):
        for name in folders:
            if not os.path.islink(folder := os.path.join(parent, name)):
                require_access(folder)
        found += [Path(parent, name) for name in files]
    return found


def all_matching(pattern: Path) -> list[str]:
    """Every path that an absolute glob names. Each folder that could hold one must be readable."""
    parts = pattern.parts
    for depth in range(1, len(parts) + (parts[-1] == "**")):
        listed = parts[depth - 1] == "**" or set(parts[depth]) & set("*?[")
        for folder in glob.iglob(os.path.join(*parts[:depth], ""), recursive=True):
            require_access(folder, os.R_OK | os.X_OK if listed else os.X_OK)
    return sorted(glob.glob(str(pattern), recursive=True))


def read_file(path: Path) -> bytes:
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise NoEvidence(str(path), "a readable file", str(error.strerror).lower()) from None
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
        os.close(descriptor)
        if stat.S_ISREG(status.st_mode):
            raise NoEvidence(str(path), f"at most {MAX_FILE_BYTES >> 20} MiB", f"{status.st_size:,} bytes")
        raise NoEvidence(str(path), "a file", "a folder" if stat.S_ISDIR(status.st_mode) else "a special file")
    with open(descriptor, "rb") as file:
        return file.read(status.st_size)


def as_text(data: bytes | bytearray) -> str:
    """Text that differs wherever the bytes do: a byte that is not UTF-8 matches no character of a case."""
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    """The reverse of `as_text`, for a text that may hold a capture."""
    return text.encode(errors="surrogateescape")


def parse_json(data: bytes | bytearray, where: str) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        raise NoEvidence(where, "JSON", ascii(as_text(data[:200])) if data else "nothing") from None


def parse_json_lines(data: bytes | bytearray, where: str) -> list[Any]:
    return [parse_json(line, f"{where} line {n}") for n, line in enumerate(bytes(data).split(b"\n"), 1) if line.strip()]


def read_json(path: Path) -> Any:
    return parse_json(read_file(path), str(path))


def read_json_lines(path: Path) -> list[Any]:
    return parse_json_lines(read_file(path), str(path))
