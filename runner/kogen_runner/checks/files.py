"""Assertions on files."""

import os
import stat
from pathlib import Path

from msgspec import UNSET, UnsetType

from kogen_runner.checks.inspection import Inspection
from kogen_runner.checks.text import Golden, check_contains, check_golden, check_lines, check_regexes
from kogen_runner.findings import Findings, NoEvidence, Note
from kogen_runner.values import Base64, Lines, Matcher, Octal, OneOrMany, Regexes, Strict, mode_bits
from kogen_runner.world.evidence import (
    all_matching,
    as_text,
    is_present,
    parse_json,
    parse_json_lines,
    read_file,
    read_json_lines,
)
from kogen_runner.world.placeholders import expand
from kogen_runner.world.world import World

_ABOUT_THE_NAME = ("exists", "is_symlink", "link_target", "mode", "executable", "entries")


class FileCheck(Strict):
    exists: bool = True
    is_symlink: bool | None = None
    link_target: str | None = None
    mode: Octal | None = None
    executable: bool | None = None
    entries: Matcher | UnsetType = UNSET
    text: Golden | None = None
    bytes_b64: Base64 | None = None
    same_as: str | None = None
    regex: Regexes | None = None
    contains: OneOrMany | None = None
    not_contains: OneOrMany | None = None
    json: Matcher | UnsetType = UNSET
    jsonl: Matcher | UnsetType = UNSET
    lines: Lines | None = None

    def given(self) -> list[str]:
        return [name for name in self.__struct_fields__ if getattr(self, name) not in (None, UNSET)]

    def __post_init__(self) -> None:
        mode_bits(self.mode)
        if not self.exists and len(self.given()) > 1:
            raise ValueError("nothing else can be checked of a file that must not exist")


async def check_files(wanted: dict[str, bool | FileCheck], seen: Inspection) -> None:
    for name, check in wanted.items():
        check, path = FileCheck(check) if isinstance(check, bool) else check, seen.world.path(name)
        with seen.findings.needing_evidence():
            present, words = is_present(path), (Note("no such file"), Note("it to exist"), Note("that it exists"))
            if seen.findings.check(name, present == check.exists, words[check.exists], words[2 * present]) and present:
                _check_name(name, path, check, seen.findings)
                if set(check.given()).difference(_ABOUT_THE_NAME):
                    _check_content(name, read_file(path), check, seen.world, seen.findings)


def _check_name(name: str, path: Path, check: FileCheck, findings: Findings) -> None:
    try:
        if check.is_symlink is not None:
            findings.equal(f"{name} is a symlink", check.is_symlink, path.is_symlink())
        if check.link_target is not None:
            findings.equal(f"{name} link target", check.link_target, os.readlink(path) if path.is_symlink() else None)
        if check.mode is not None:
            findings.equal(f"{name} mode", f"{mode_bits(check.mode):03o}", f"{stat.S_IMODE(path.stat().st_mode):03o}")
        if check.executable is not None:
            findings.equal(f"{name} is executable", check.executable, bool(path.stat().st_mode & 0o111))
        if check.entries is not UNSET:
            findings.match(f"{name} entries", check.entries.raw, sorted(os.listdir(path)))
    except OSError as error:
        raise NoEvidence(name, "something readable", str(error.strerror).lower()) from None


def _check_content(name: str, data: bytes, check: FileCheck, world: World, findings: Findings) -> None:
    text = as_text(data)
    check_golden(name, check.text, text, world, findings)
    check_regexes(name, check.regex, text, findings)
    check_contains(name, check.contains, text, findings)
    check_contains(name, check.not_contains, text, findings, wanted=False)
    check_lines(name, check.lines, text, findings)
    if check.bytes_b64:
        findings.text(name, as_text(check.bytes_b64.data), text)
    if check.same_as is not None:
        findings.text(f"{name}, against {check.same_as}", as_text(read_file(world.path(check.same_as))), text)
    if check.json is not UNSET:
        findings.match(name, check.json.raw, parse_json(data, name))
    if check.jsonl is not UNSET:
        findings.match(name, check.jsonl.raw, parse_json_lines(data, name))


async def check_json_lines(wanted: dict[str, Matcher], seen: Inspection) -> None:
    await check_files({name: FileCheck(jsonl=matcher) for name, matcher in wanted.items()}, seen)


def matching(world: World, pattern: str) -> list[str]:
    """The paths that a glob names. A relative one starts in the checkout."""
    return all_matching(world.path(pattern))


async def check_glob_count(wanted: dict[str, Matcher], seen: Inspection) -> None:
    for pattern, count in wanted.items():
        seen.findings.match(f"the number of paths like {pattern}", count.raw, len(matching(seen.world, pattern)))


async def check_argv_max(limit: int, seen: Inspection) -> None:
    if seen.world.argv_log is None:
        raise NoEvidence("argv_max", 'a case with "argv_log"', "a case without it")
    log = await expand(seen.world, seen.world.argv_log)
    calls = read_json_lines(Path(log))
    seen.findings.match("the logged calls", {"$each": {"max": {"$le": limit}}}, calls)
