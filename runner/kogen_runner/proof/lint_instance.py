"""Slips that the schema cannot see in an instance that it accepts."""

import difflib
import os
from collections.abc import Callable, Iterator
from typing import Any, Literal

import kogen_fake
from kogen_fake.validation import convert, suggest
from kogen_runner.checks.text import PINNED_PAGES
from kogen_runner.steps.table import kind_of
from kogen_runner.suite.case import Case
from kogen_runner.suite.folder import Suite, read_json
from kogen_runner.world.placeholders import PLACEHOLDER, PLACEHOLDERS, strings

_CHECKING_STEPS = ("approve", "cache_replay", "capture", "git", "sh", "wait_until")
_MERE_SWITCHES = {"refs_in", "slug", "run", "label", "select", "stderr_any", "utf8_lines", "no_trailing_spaces"}
_MERE_SWITCHES |= {"success", "fail"}


class Subject:
    def __init__(self, suite: Suite, raw: dict[str, Any]) -> None:
        self.suite, self.raw, self.case = suite, raw, convert(raw, Case)
        self.steps = [(f"step {n}", kind_of(step), step) for n, step in enumerate(self.case.steps, 1)]
        changes = [step["fake"] for _, kind, step in self.steps if kind == "fake"]
        self.scripts = [self.case.script, *(c.get(key) or [] for c in changes for key in ("script", "append"))]


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects(inner)


def _says_something(value: Any) -> bool:
    if isinstance(value, dict):
        return any(key not in _MERE_SWITCHES and (v == [] or _says_something(v)) for key, v in value.items())
    return any(map(_says_something, value)) if isinstance(value, list) else True


def asserts_nothing(subject: Subject) -> Iterator[str]:
    checks = [
        o[key] for _, _, step in subject.steps for o in _objects(step) for key in ("assert", "expect") if key in o
    ]
    scripted = any(subject.scripts) and not (subject.case.allow_remaining and subject.case.allow_unmatched)
    if not (scripted or any(map(_says_something, checks)) or any(k in _CHECKING_STEPS for _, k, _ in subject.steps)):
        yield "the case asserts nothing, so any program passes it"


def misspelt_placeholders(subject: Subject) -> Iterator[str]:
    described = {key: value for key, value in subject.raw.items() if key not in ("title", "notes")}
    for text in strings(described):
        for found in PLACEHOLDER.finditer(text):
            name, in_shell = found[1], text[found.start() - 1 : found.start()] == "$"
            if name in PLACEHOLDERS or name == "path" or in_shell:
                continue
            if near := difflib.get_close_matches(name, PLACEHOLDERS, n=1, cutoff=0.75):
                yield f'{found[0]} is no placeholder and will stay as typed; did you mean "{near[0]}"?'


def unreachable_script_steps(subject: Subject) -> Iterator[str]:
    for script in subject.scripts:
        endless: list[tuple[str, dict[str, Any]]] = []
        for raw, step in zip(script, kogen_fake.parse_script(script), strict=True):
            expect = raw.get("expect") or {}
            takers = [name for name, wanted in endless if all(expect.get(k) == v for k, v in wanted.items())]
            if takers:
                yield f'script step "{step.id}" can never be reached: "{takers[0]}" always takes its requests'
            if raw.get("repeat") in ("always", -1):
                endless.append((str(step.id), expect))


def unknown_names(subject: Subject) -> Iterator[str]:
    """Background commands, snapshots, variables and script steps that nothing earlier in the case defines."""
    known: dict[str, set[str]] = {
        "background command": set(),
        "snapshot": set(),
        "variable": {"last_stdout", "signal_ms", "preservation_library", "preservation_loader"},
        "script step": {str(step.id) for script in subject.scripts for step in kogen_fake.parse_script(script)},
    }
    numbered = any("id" not in step for script in subject.scripts[1:] for step in script)
    for place, kind, step in subject.steps:
        for what, name in _uses(kind, step):
            if name not in known[what] and not (what == "script step" and numbered):
                yield f'{place}: nothing before it defines the {what} "{name}"{suggest(name, known[what])}'
        known["background command"].update([step["background"]] if "background" in step else [])
        known["snapshot"].update([step["snapshot"]] if kind == "snapshot" else [])
        if kind == "capture":
            known["variable"].update(step[kind].get("vars", {}), filter(None, [step[kind].get("var")]))
        else:
            known["variable"].update(step.get("capture", {}))
            known["variable"].update(step[kind].get("capture", {}) if isinstance(step[kind], dict) else {})


def _uses(kind: str, step: dict[str, Any]) -> Iterator[tuple[str, str]]:
    value = step[kind]
    if kind in ("wait", "signal", "wait_until"):
        names = [value] if isinstance(value, str) else [value.get("name"), value.get("exited")]
        yield from (("background command", name) for name in names if name)
    for text in strings(step) if kind != "intent" else ():
        yield from (("variable", found[2]) for found in PLACEHOLDER.finditer(text) if found[1] == "var" and found[2])
    assertions = value if kind == "assert" else value["assert"] if kind == "eventually" else {}
    yield from (("variable", name) for name in assertions.get("vars", {}))
    if "checkout_unchanged" in assertions:
        yield "snapshot", assertions["checkout_unchanged"]
    for selector in _objects([o["select"] for o in _objects(assertions) if "select" in o]):
        if isinstance(selector.get("step"), str):
            yield "script step", selector["step"]


def missing_files(subject: Subject) -> Iterator[str]:
    suite = subject.suite
    for place, kind, step in subject.steps:
        value, paths = step[kind], []
        options = value if isinstance(value, dict) else {"slug": value}
        if kind == "intent" and not (
            "intent_text" in options and ("test_text" in options or options.get("test") is False)
        ):
            paths.append(suite.templates / "intents" / (options.get("template") or options.get("slug", "greet")))
        if kind == "write" and "from" in options:
            paths.append(suite.templates / options["from"])
        if kind == "cache_replay":
            paths.append(suite.data / options["fixture"])
        goldens = [o[k] for o in _objects(step) for k in ("stdout", "stderr", "text", "first_user_text") if k in o]
        for part in _objects(goldens):
            paths += [suite.data / part["data"]] if isinstance(part.get("data"), str) else []
            if "page" in part:
                pins = read_json(path) if (path := suite.data / PINNED_PAGES).exists() else {}
                if part["page"] not in pins:
                    yield f'{place}: the page "{part["page"]}" is not pinned{suggest(part["page"], pins)}'
        for path in paths:
            if not os.path.exists(path) and not PLACEHOLDER.search(path.name):
                yield f"{place}: there is no {path}{suggest(path.name, (p.name for p in path.parent.glob('*')))}"


def ignored_expectations(subject: Subject) -> Iterator[str]:
    for place, _, step in subject.steps:
        if step.get("background") and "expect" in step:
            yield f'{place}: "expect" beside "background" is ignored; put it in a wait step'


RULES: list[tuple[Literal["error", "warning"], Callable[[Subject], Iterator[str]]]] = [
    ("error", asserts_nothing),
    ("error", missing_files),
    ("error", misspelt_placeholders),
    ("error", unknown_names),
    ("error", unreachable_script_steps),
    ("warning", ignored_expectations),
]
