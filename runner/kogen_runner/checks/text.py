"""Checks on a text, wherever it came from: a stream, a file or a request."""

import hashlib
import re
from pathlib import Path

from kogen_fake.validation import InvalidInput, convert, suggest
from kogen_runner.findings import Findings, Note
from kogen_runner.suite.folder import read_json, read_text
from kogen_runner.values import Lines, OneOrMany, Regexes, Strict, joined, many
from kogen_runner.world.world import World

PINNED_PAGES = "pages.json"


class GoldenPart(Strict):
    data: str | None = None
    lines: list[str] | None = None
    page: str | None = None
    """A file of the spec's `data` folder that the suite pins by hash, in `data/pages.json`. It comes last."""

    def __post_init__(self) -> None:
        if [self.data, self.lines, self.page].count(None) != 2:
            raise ValueError('give one of "data", "lines" and "page"')


class Pin(Strict):
    sha256: str
    length: int


Golden = str | GoldenPart | list[str | GoldenPart]


def check_golden(where: str, golden: Golden | None, text: str, world: World, findings: Findings) -> None:
    if golden is None:
        return
    parts: list[str | GoldenPart] = many(golden)
    page = parts[-1].page if parts and isinstance(parts[-1], GoldenPart) else None
    expected = "".join(_part_text(part, world) for part in (parts[:-1] if page else parts))
    if page is None:
        findings.text(where, expected, text)
    elif findings.text(where, expected, text[: len(expected)]):
        _check_page(f"{where} (the page {page})", page, text[len(expected) :], world, findings)


def _part_text(part: str | GoldenPart, world: World) -> str:
    if isinstance(part, str):
        return part
    if part.page:
        raise InvalidInput("page", "a pinned page must be the last part of a golden")
    return joined(part.lines) if part.lines is not None else read_text(world.suite.data / str(part.data))


def _check_page(where: str, page: str, text: str, world: World, findings: Findings) -> None:
    pins = convert(read_json(world.suite.data / PINNED_PAGES), dict[str, Pin], PINNED_PAGES)
    if page not in pins:
        raise InvalidInput("page", f'"{page}" is not in {PINNED_PAGES}{suggest(page, pins)}')
    pin, seen = pins[page], _pin(text)
    if seen != pin and world.settings.spec_data:
        reference = read_text(Path(world.settings.spec_data, page))
        if _pin(reference) != pin:
            raise InvalidInput("--spec-data", f"{page} there is not the revision that this suite pins")
        findings.text(where, reference, text)
    else:
        expected = Note(f"{pin.length} bytes with SHA-256 {pin.sha256[:12]} (--spec-data DIR shows a diff)")
        findings.check(where, seen == pin, expected, Note(f"{seen.length} bytes with SHA-256 {seen.sha256[:12]}"))


def _pin(text: str) -> Pin:
    data = text.encode(errors="surrogateescape")
    return Pin(hashlib.sha256(data).hexdigest(), len(data))


def check_contains(where: str, needles: OneOrMany | None, text: str, findings: Findings, wanted: bool = True) -> None:
    for needle in many(needles):
        at = text.find(needle)
        shown = text[max(0, at - 80) :]
        findings.check(where, (at >= 0) == wanted, needle, shown, "to contain" if wanted else "not to contain")


def check_regexes(
    where: str, regexes: Regexes | None, text: str, findings: Findings, flags: int = re.MULTILINE, wanted: bool = True
) -> None:
    for pattern in many(regexes.raw if regexes else None):
        found = re.search(pattern, text, flags)
        shown = text[max(0, found.start() - 80) :] if found else text
        findings.check(where, bool(found) == wanted, pattern, shown, "to match" if wanted else "not to match")


def split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def check_lines(where: str, wanted: Lines | None, text: str, findings: Findings, whole: bool = True) -> None:
    if wanted is None:
        return
    lines = split_lines(text)
    for number, (pattern, line) in enumerate(zip(wanted.raw, lines, strict=False), 1):
        if pattern.startswith("~"):
            holds = findings.check(
                f"{where} line {number}", re.fullmatch(pattern[1:], line), pattern[1:], line, "to match"
            )
        else:
            holds = findings.equal(
                f"{where} line {number}", pattern[1:] if pattern.startswith("\\~") else pattern, line
            )
        if not holds:
            return
    if len(lines) < len(wanted.raw):
        findings.check(f"{where} line {len(lines) + 1}", False, wanted.raw[len(lines)], Note("the end"))
    elif whole:
        extra = lines[len(wanted.raw) :]
        findings.check(f"{where} line {len(wanted.raw) + 1}", not extra, Note("the end"), "\n".join(extra))
