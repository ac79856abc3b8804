"""What every chapter needs: error lines (§1.5), output (§1.1), JSON and files (chapter 2), scaled time (§4.1)."""

import hashlib
import json
import os
import stat
import sys
import time
from contextlib import suppress
from typing import Any

Json = dict[str, Any]

EXIT_BY_CLASS = {"candidate": 1, "check": 1, "intent": 2, "environment": 3, "provider": 4, "controller": 70}


class Failure(Exception):
    """An error line, `<class>/<reason>: <detail>`, and the exit code that goes with it."""

    def __init__(self, name: str, detail: str, code: int | None = None) -> None:
        self.name = name
        self.kind, self.reason = name.split("/")
        self.detail = detail
        self.code = EXIT_BY_CLASS[self.kind] if code is None else code

    def __str__(self) -> str:
        return f"{self.name}: " + "\n  ".join(line for line in self.detail.splitlines() if line.strip())


def as_failure(error: Exception) -> Failure:
    """Anything unmapped is a Kogen bug."""
    if isinstance(error, Failure):
        return error
    return Failure("controller/internal_error", " ".join(f"{type(error).__name__} {error}".split()))


def say(*lines: str) -> None:
    """Write lines to stdout at once, as UTF-8, without carriage returns or trailing spaces."""
    text = "".join(part.rstrip(" ") + "\n" for line in lines for part in line.replace("\r", "").split("\n"))
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.buffer.flush()


def warn(line: str) -> None:
    sys.stderr.buffer.write(line.encode(errors="replace") + b"\n")
    sys.stderr.buffer.flush()


def text_of(data: bytes) -> str:
    """Decode so that `bytes_of` gives the same bytes back, whether or not they were UTF-8."""
    return data.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def compact(value: object, sort: bool = False) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, sort_keys=sort).encode(errors="replace")


def parse_object(data: bytes | str | None) -> Json | None:
    """The JSON object in `data`, or None if it holds anything else."""
    try:
        value = json.loads(data or "")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(value: object) -> str:
    """SHA-256 of canonical JSON: sorted keys, no spaces."""
    return sha256(compact(value, sort=True))


def new_id() -> str:
    return os.urandom(16).hex()


def read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


def read_object(path: str) -> Json | None:
    return parse_object(read(path))


def write(path: str, data: bytes, mode: int = 0o644) -> None:
    """Replace a file atomically, making its folders."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
    os.replace(draft, path)


def append_line(path: str, value: Json) -> None:
    with open(path, "ab", buffering=0) as file:
        file.write(compact(value) + b"\n")


def listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def remove(path: str) -> None:
    """Delete a file, a link or a whole folder, read-only parts included. A missing path is fine."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
        os.chmod(path, 0o700)
        for name in os.listdir(path):
            remove(f"{path}/{name}")
        os.rmdir(path)


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def kogen_home() -> str:
    return os.path.expanduser("~/.kogen")


def scratch_dir(kind: str, slug: str) -> str:
    """A new `$TMPDIR/kogen-<kind>/<slug>/<id>` (§2.7)."""
    path = os.path.realpath(f"{os.environ.get('TMPDIR') or '/tmp'}/kogen-{kind}/{slug}/{new_id()}")
    os.makedirs(path, 0o700)
    return path


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def since_ms(start: float) -> int:
    return int((time.monotonic() - start) * 1000)


def scaled(ms: float) -> float:
    """Real seconds for a constant that `KOGEN_TIME_SCALE` applies to."""
    return ms / 1000 * float(os.environ.get("KOGEN_TIME_SCALE") or 1)
