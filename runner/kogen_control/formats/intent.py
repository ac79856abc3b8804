"""The Intent (§2.1): its slug, its grammar and its hashes."""

import re
from typing import Any, NamedTuple

from kogen_control.common import Failure, Json, bytes_of, sha256, text_of
from kogen_control.formats import yaml

SLUG = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
ENTRY = re.compile(r"-\s+(A\d+):\s*(.*)")
SECTIONS = ("Acceptance", "Verify", "Notes", "Request")
REQUIRED = ("title", "size", "domains")
STRINGS = ("title", "size", "source")
STRING_LISTS = ("domains", "limits", "blocks_on")
PREDICATE_LISTS = ("assumptions", "shared_contracts")

Lines = list[tuple[int, str]]


def is_slug(text: str) -> bool:
    return bool(SLUG.fullmatch(text)) and 3 <= len(text) <= 48


def intent_path(slug: str) -> str:
    return f".kogen/intents/{slug}/intent.md"


def approval_hash(intent: bytes, test: bytes) -> str:
    return sha256(intent + b"\0" + test)


class Item(NamedTuple):
    """An Acceptance item with the words of its Verify entry."""

    id: str
    text: str
    line: int
    verify: list[str]
    verify_line: int | None

    @property
    def kind(self) -> str:
        return "test keep" if self.verify[1:2] == ["keep"] else "test"


class Intent:
    """A parsed Intent. One that cannot be read raises `intent/parse` with every error found."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.errors: Lines = []
        self.front: Json = {}
        self.sections: dict[str, Lines] = {"Brief": []}
        self.request = ""
        self.items: list[Item] = []
        raw = text_of(data).split("\n")
        lines = [line.removesuffix("\r") for line in (raw if raw[-1] else raw[:-1])]
        if lines[:1] != ["---"]:
            self.errors.append((1, "frontmatter must start with `---`"))
        elif "---" not in lines[1:]:
            self.errors.append((len(lines) + 1, "frontmatter is missing its closing `---`"))
        else:
            end = lines.index("---", 1)
            self._read_frontmatter(lines[1:end])
            self._read_sections(raw, end + 1)
            self._read_items()
        if self.errors:
            found = (f"line {line}: {message}" for line, message in sorted(self.errors, key=lambda error: error[0]))
            raise Failure("intent/parse", "\n".join(["the Intent cannot be read", *found]), 1)

        self.title: str = self.front["title"]
        self.size: str = self.front["size"]
        self.domains: list[str] = self.front["domains"]
        self.changes_gate: bool = self.front.get("changes_gate") == "true"
        self.blocks_on: list[str] = self.front.get("blocks_on", [])
        self.priority = int(self.front.get("priority", 0))
        self.predicates: list[Json] = [row for key in PREDICATE_LISTS for row in self.front.get(key, [])]
        self.brief = self._text("Brief")
        self.notes = self._text("Notes")
        self.ids = [item.id for item in self.items]

    def _text(self, section: str) -> str:
        return "\n".join(line for _, line in self.sections.get(section, [])).strip()

    def _read_frontmatter(self, lines: list[str]) -> None:
        try:
            front = yaml.load(bytes_of("\n".join(lines)))
        except yaml.YamlError as error:
            self.errors.append((error.line + 1, error.message))
            return
        if not isinstance(front, yaml.Map):
            self.errors.append((2, "frontmatter must be a YAML map"))
            return
        self.front = front
        self.errors += [(2, f"frontmatter is missing required key `{key}`") for key in REQUIRED if key not in front]
        for key, value in front.items():
            if problem := _frontmatter_problem(key, value):
                self.errors.append((front.lines[key] + 1, problem))

    def _read_sections(self, raw: list[str], start: int) -> None:
        """A faulty heading is reported on the line after it, where its section begins."""
        current = self.sections["Brief"]
        for number, line in enumerate(raw[start:], start + 1):
            name = line.strip()[3:] if line.strip().startswith("## ") else ""
            if name == "Request":
                self.request = "\n".join(raw[number:])
                return
            if name in SECTIONS:
                current = []
                if self.sections.setdefault(name, current) is not current:
                    self.errors.append((number + 1, f"duplicate {name} section"))
            elif name and len(self.sections) > 1:
                current = []
                self.errors.append((number + 1, f'unknown Intent section "{name.strip()}"'))
            else:
                current.append((number, line.removesuffix("\r")))

    def _entries(self, section: str, problem: str) -> list[tuple[int, str, str]]:
        found = []
        for number, line in self.sections.get(section, []):
            if entry := ENTRY.fullmatch(line.strip()):
                found.append((number, entry[1], entry[2]))
            elif line.strip():
                self.errors.append((number, problem))
        return found

    def _read_items(self) -> None:
        accepted = self._entries("Acceptance", "Acceptance entries use `- A<n>: one sentence` on one line")
        ids = {name for _, name, _ in accepted}
        verified: dict[str, tuple[list[str], int | None]] = {}
        for number, name, body in self._entries("Verify", "Verify entries use `- A<n>: test` or `- A<n>: test keep`"):
            if name in verified:
                self.errors.append((number, f"duplicate Verify entry for {name}"))
            elif name not in ids:
                self.errors.append((number, f"Verify entry {name} has no Acceptance item"))
            verified[name] = (body.split(), number)
        self.items = [Item(name, text, number, *verified.get(name, ([], None))) for number, name, text in accepted]


def _frontmatter_problem(key: str, value: Any) -> str | None:
    if key in STRINGS:
        rule = None if isinstance(value, str) else "be a string"
    elif key == "changes_gate":
        rule = None if value in ("true", "false") else "be true or false"
    elif key == "priority":
        rule = None if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,18}", value) else "be an integer"
    elif key not in STRING_LISTS + PREDICATE_LISTS:
        return f'unknown frontmatter key "{key}"'
    elif not isinstance(value, list):
        rule = "be a list"
    elif key in STRING_LISTS:
        rule = None if all(isinstance(entry, str) for entry in value) else "contain only strings"
    else:
        rule = None if all(map(_is_predicate, value)) else "contain only maps of name, path and contains"
    return rule and f"frontmatter `{key}` must {rule}"


def _is_predicate(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and set(row) == {"name", "path", "contains"}
        and all(isinstance(value, str) and value for value in row.values())
        and "\n" not in row["path"]
    )
