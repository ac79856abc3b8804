"""A suite's folder: where its cases, templates, data and fixtures are."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kogen_fake.validation import InvalidInput, convert, parse_json, suggest
from kogen_runner.suite.manifest import Manifest

_PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1] / "cases"
"""The suite that ships with the runner: inside the package in a wheel, `cases/` in a checkout."""

_NOT_PROFILES = {"data", "examples", "fixtures", "mutants", "profiles", "schemas", "variants"}


def read_bytes(path: Path) -> bytes:
    """The bytes of a file that a user named."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        near = suggest(path.name, (p.name for p in path.parent.glob(f"*{path.suffix}")))
        raise InvalidInput(str(path), f"no such file{near if 'did you mean' in near else ''}") from None
    except OSError as error:
        raise InvalidInput(str(path), f"cannot be read: {error.strerror}") from None
    except ValueError:
        raise InvalidInput(repr(str(path)), "is no path") from None


def read_json(path: Path) -> Any:
    return parse_json(read_bytes(path), str(path))


def read_text(path: Path) -> str:
    """A golden page or a template, as its author meant it, whichever editor saved it."""
    try:
        return read_bytes(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise InvalidInput(str(path), "not UTF-8 text; save the file as UTF-8") from None


@dataclass(frozen=True)
class Suite:
    root: Path
    cases: Path
    """Holds the profile folders and `_templates`: `cases/` in the root if there is one, else the root."""
    manifest: Manifest

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def templates(self) -> Path:
        return self.cases / "_templates"

    @property
    def version(self) -> str | None:
        path = self.root / "VERSION"
        return read_text(path).strip() if path.exists() else None

    def profile_folders(self) -> list[Path]:
        reserved = _NOT_PROFILES if self.cases == self.root else set()
        return sorted(
            p for p in self.cases.iterdir() if p.is_dir() and p.name[0] not in "._" and p.name not in reserved
        )

    def find_fixture(self, name: str) -> Path | None:
        """A fixture's folder or project file. One that this suite lacks comes from the bundled suite."""
        homes = (root / "fixtures" for root in (self.root, BUNDLED))
        return next((home / name for home in homes if home.is_dir() and name in os.listdir(home)), None)

    def fixture(self, name: str) -> Path:
        if path := self.find_fixture(name):
            return path
        known = ["none", *(p.name for root in (self.root, BUNDLED) for p in root.glob("fixtures/*") if p.is_dir())]
        raise InvalidInput("fixture", f'unknown fixture "{name}"{suggest(name, known)}')


@cache
def open_suite(root: Path) -> Suite:
    if not root.is_dir():
        raise InvalidInput(str(root), "no such suite folder")
    root = root.resolve()
    path = root / "suite.json"
    try:
        manifest = convert(read_json(path), Manifest) if path.exists() else Manifest()
    except InvalidInput as error:
        raise located(error, path) from None
    return Suite(root, root / "cases" if (root / "cases").is_dir() else root, manifest)


def located(error: InvalidInput, file: Path | str) -> InvalidInput:
    """The same error, naming the file that it is in."""
    return error if str(file) in error.place else InvalidInput(str(file), str(error))
