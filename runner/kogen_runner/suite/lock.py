"""The freeze rule: a lock file holds the hash of every suite file, so that a verdict names exactly what was run."""

import hashlib
import os
from pathlib import Path

from kogen_runner.suite.folder import Suite, read_bytes, read_text

LOCK_FILE = "suite.lock"
_PARTS = ("VERSION", "suite.json", "data", "fixtures", "mutants", "profiles", "variants")
_LITTER = {".DS_Store", "__pycache__"}  # The Finder and pip leave these in a suite that nobody changed.


def file_hashes(suite: Suite) -> dict[str, str]:
    """The SHA-256 of each file of the suite, by its path from the root."""
    paths = []
    for part in [*(suite.root / name for name in _PARTS), suite.templates, *suite.profile_folders()]:
        paths += [part] if part.is_file() else [Path(d, n) for d, _, names in os.walk(part) for n in names]
    kept = {str(p.relative_to(suite.root)): p for p in paths if _LITTER.isdisjoint(p.parts[-2:]) and p.is_file()}
    return {name: hashlib.sha256(read_bytes(kept[name])).hexdigest() for name in sorted(kept)}


def lock_text(hashes: dict[str, str]) -> str:
    """In the format of `sha256sum`, so that `sha256sum -c` checks it too."""
    return "".join(f"{digest}  {name}\n" for name, digest in hashes.items())


def digest(hashes: dict[str, str]) -> str:
    return hashlib.sha256(os.fsencode(lock_text(hashes))).hexdigest()


def changes(suite: Suite, hashes: dict[str, str]) -> list[str] | None:
    """The files that were added, changed or removed since the lock was written. None if there is no lock."""
    if not (path := suite.root / LOCK_FILE).exists():
        return None
    locked = {line[66:]: line[:64] for line in read_text(path).splitlines() if line.strip()}
    return sorted(name for name in locked | hashes if locked.get(name) != hashes.get(name))
