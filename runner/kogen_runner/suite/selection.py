"""Reads a suite's case files and picks those that a run asks for, with overlays applied."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from kogen_fake.validation import InvalidInput, convert, parse_json, suggest
from kogen_runner.suite.case import Header
from kogen_runner.suite.folder import Suite, located, read_bytes, read_json

_HEADERS = msgspec.json.Decoder(Header)
_IMPLIED_PROFILES = {"v1.3": ["v1.2"]}


class Supersession(msgspec.Struct):
    replacement: str


class Overlay(msgspec.Struct):
    superseded: dict[str, Supersession] = {}
    spec_revision: str | None = None


@dataclass
class CaseFile:
    file: str
    """Its path from the suite's root."""
    header: Header
    path: Path
    data: bytes
    problem: str | None = None
    """Why it cannot be read. Such a case is an error, and the others still run."""

    @property
    def raw(self) -> dict[str, Any]:
        return {**parse_json(self.data, str(self.path)), "profile": self.header.profile}


@dataclass
class Selection:
    cases: list[CaseFile]
    profiles: list[str]
    spec_revision: str | None
    projected: bool
    """Whether the v1.3 overlay's projections apply."""


def read_case(path: Path, file: str) -> CaseFile:
    """Reads only the header: the rest waits until the case is selected."""
    data, raw, problem = b"", None, None
    try:
        try:
            header = _HEADERS.decode(data := read_bytes(path))
        except (msgspec.MsgspecError, UnicodeError, RecursionError):  # The thorough reader takes it, or says why not.
            header = convert(raw := parse_json(data, str(path)), Header)
    except InvalidInput as error:
        known = raw if isinstance(raw, dict) else {}
        names = {key: value for key in ("id", "profile") if isinstance(value := known.get(key), str) and value}
        header, problem = (
            Header(id=names.get("id", path.stem), profile=names.get("profile", "")),
            str(located(error, path)),
        )
    header.profile = header.profile or path.parts[-2]
    return CaseFile(file, header, path, data, problem)


def _natural(text: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", text))]


class Catalogue:
    """Every case of a suite, in profile order, and its overlays."""

    def __init__(self, suite: Suite) -> None:
        paths = [p for folder in suite.profile_folders() for p in folder.glob("*.json") if not p.name.startswith(".")]
        self.cases = [read_case(path, "/".join(path.parts[len(suite.root.parts) :])) for path in paths]
        if not self.cases:
            raise InvalidInput(str(suite.root), "no cases here; they go in cases/<profile>/<name>.json")
        order = suite.manifest.profile_order
        self.profiles = [*order, *sorted({case.header.profile for case in self.cases}.difference(order))]
        self.cases.sort(key=lambda case: (self.profiles.index(case.header.profile), _natural(case.file)))
        files: dict[str, str] = {}
        for case in self.cases:
            if (first := files.setdefault(case.header.id, case.file)) != case.file:
                case.problem = f'{suite.root / case.file}: the id "{case.header.id}" is already used by {first}'
        self.overlays: dict[str, Overlay] = {}
        for path in sorted((suite.root / "profiles").glob("*.json")):
            try:
                self.overlays[path.stem] = convert(read_json(path), Overlay)
            except InvalidInput as error:
                raise located(error, path) from None

    def select(self, profiles: list[str], globs: list[str], tags: list[str]) -> Selection:
        """No profiles, globs or tags means all. A name that selects nothing is refused: it is most likely a slip."""
        for name in profiles:
            if name not in self.profiles:
                raise InvalidInput("--profile", f'unknown profile "{name}"{suggest(name, self.profiles)}')
        wanted = {*profiles, *(implied for name in profiles for implied in _IMPLIED_PROFILES.get(name, []))}
        present = {*self.overlays, *(case.header.profile for case in self.cases)}
        chosen = [name for name in self.profiles if (name in wanted or not profiles) and name in present]
        overlays = [self.overlays[name] for name in chosen if name in self.overlays]
        replaced = {old: new.replacement for overlay in overlays for old, new in overlay.superseded.items()}
        cases = [c for c in self.cases if c.header.profile in chosen and c.header.id not in replaced]
        cases = _with_tags(_with_ids(cases, globs, replaced), tags)
        if not cases:
            raise InvalidInput("", "no case matches the selection")
        revision = next((overlay.spec_revision for overlay in reversed(overlays) if overlay.spec_revision), None)
        return Selection(cases, chosen, revision, "v1.3" in chosen)


def chain_end(case_id: str, replaced: dict[str, str]) -> str:
    """The case that finally stands for a superseded one."""
    seen = [case_id]
    while seen[-1] in replaced:
        if (following := replaced[seen[-1]]) in seen:
            raise InvalidInput("profiles", f"cases supersede each other in a circle: {' -> '.join([*seen, following])}")
        seen.append(following)
    return seen[-1]


def _with_ids(cases: list[CaseFile], globs: list[str], replaced: dict[str, str]) -> list[CaseFile]:
    present = {case.header.id for case in cases}
    ids: set[str] = set()
    for glob in globs:
        named = [glob] if glob in present else [name for name in (*present, *replaced) if fnmatchcase(name, glob)]
        if not (found := present.intersection(chain_end(name, replaced) for name in named)):
            raise InvalidInput("--case", f'no selected case matches "{glob}"{suggest(glob, present)}')
        ids |= found
    return [case for case in cases if case.header.id in ids or not globs]


def _with_tags(cases: list[CaseFile], tags: list[str]) -> list[CaseFile]:
    known = {tag for case in cases for tag in case.header.tags}
    for tag in tags:
        if tag not in known:
            raise InvalidInput("--tag", f'no selected case has the tag "{tag}"{suggest(tag, known)}')
    # The tags of an unreadable case are unknown, so it stays in: it must not drop out of a run unseen.
    return [case for case in cases if not tags or case.problem or set(tags) & set(case.header.tags)]
