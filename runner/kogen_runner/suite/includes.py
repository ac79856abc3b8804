"""Splices templates into a case's scripts and steps."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from kogen_fake.validation import InvalidInput, convert, suggest
from kogen_runner.suite.folder import Suite, read_json
from kogen_runner.suite.rows import substitute
from kogen_runner.values import Strict, many


class StepsInclude(Strict, kw_only=True):
    """Splices `_templates/steps/<include>.json`, in which `{with.x}` stands for a value given here."""

    include: str
    with_: dict[str, Any] = msgspec.field(name="with", default_factory=dict)


class ScriptInclude(StepsInclude, kw_only=True):
    """Splices `_templates/scripts/<include>.json`. Its step ids become `<prefix>.<id>`."""

    prefix: str | None = None
    override: dict[str, dict[str, Any]] = {}


class _Template(Strict):
    """A template with defaults for its `{with.x}` values. One without may be just the list."""

    steps: list[Any]
    with_: dict[str, Any] = msgspec.field(name="with", default_factory=dict)
    notes: str = ""


def with_includes(suite: Suite, case: dict[str, Any]) -> dict[str, Any]:
    """The case with every include replaced. What is malformed is left for the schema to name."""
    case = dict(case)
    if isinstance(case.get("script"), list):
        case["script"] = _spliced(suite, ScriptInclude, case["script"], "script")
    if isinstance(case.get("steps"), list):
        case["steps"] = [_with_scripts(suite, step) for step in _spliced(suite, StepsInclude, case["steps"], "steps")]
    return case


def _with_scripts(suite: Suite, step: Any) -> Any:
    if not (isinstance(step, dict) and isinstance(fake := step.get("fake"), dict)):
        return step
    scripts = {
        k: _spliced(suite, ScriptInclude, fake[k], f"fake.{k}")
        for k in ("script", "append")
        if isinstance(fake.get(k), list)
    }
    return step | {"fake": fake | scripts}


@lru_cache(maxsize=512)
def _read_template(path: Path) -> _Template:
    raw = read_json(path)
    return convert({"steps": raw} if isinstance(raw, list) else raw, _Template, f"{path}: ")


def _template(folder: Path, include: StepsInclude, place: str, outer: tuple[str, ...]) -> list[Any]:
    name = include.include
    if name in outer:
        raise InvalidInput(place, f'the template "{name}" includes itself')
    if not os.path.isfile(path := folder / f"{name}.json"):
        raise InvalidInput(place, f'unknown template "{name}"{suggest(name, (p.stem for p in folder.glob("*.json")))}')
    template = _read_template(path)
    used = str(template.steps)
    for key in include.with_:
        if f"with.{key}}}" not in used:
            raise InvalidInput(f"{place}.with", f'"{name}" does not use "{key}"{suggest(key, template.with_)}')
    steps: list[Any] = substitute(template.steps, "with", template.with_ | include.with_)
    return steps


def _spliced(suite: Suite, kind: type[StepsInclude], entries: list[Any], place: str, *outer: str) -> list[Any]:
    folder, steps = suite.templates / ("scripts" if kind is ScriptInclude else "steps"), []
    for index, entry in enumerate(entries):
        if not (isinstance(entry, dict) and "include" in entry):
            steps.append(entry)
            continue
        include = convert(entry, kind, at := f"{place}[{index}]")
        inner = _template(folder, include, at, outer)
        inner = _spliced(suite, kind, inner, f"{at}({include.include})", *outer, include.include)
        steps += _renamed(inner, include, at) if isinstance(include, ScriptInclude) else inner
    return steps


def _renamed(entries: list[Any], include: ScriptInclude, place: str) -> list[dict[str, Any]]:
    steps = convert(entries, list[dict[str, Any]], place)
    ids = [str(step.get("id", f"s{position}")) for position, step in enumerate(steps, 1)]
    for name in include.override:
        if name not in ids:
            raise InvalidInput(f"{place}.override", f'the template has no step "{name}"{suggest(name, ids)}')
    prefix = include.prefix or include.include
    renamed = []
    for name, step in zip(ids, steps, strict=True):
        if isinstance(expect := step.get("expect"), dict) and "after" in expect:
            after = [f"{prefix}.{earlier}" if earlier in ids else earlier for earlier in many(expect["after"])]
            step = step | {"expect": expect | {"after": after}}
        renamed.append(step | {"id": f"{prefix}.{name}"} | include.override.get(name, {}))
    return renamed
