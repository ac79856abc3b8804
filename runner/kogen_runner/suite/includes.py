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
        case["script"] = _script(suite, case["script"], "script", ())
    if isinstance(case.get("steps"), list):
        case["steps"] = [_with_scripts(suite, step) for step in _steps(suite, case["steps"], "steps", ())]
    return case


def _with_scripts(suite: Suite, step: Any) -> Any:
    if not (isinstance(step, dict) and isinstance(fake := step.get("fake"), dict)):
        return step
    scripts = {
        k: _script(suite, fake[k], f"fake.{k}", ()) for k in ("script", "append") if isinstance(fake.get(k), list)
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


def _steps(suite: Suite, entries: list[Any], place: str, outer: tuple[str, ...]) -> list[Any]:
    steps = []
    for index, entry in enumerate(entries):
        if isinstance(entry, dict) and "include" in entry:
            include = convert(entry, StepsInclude, at := f"{place}[{index}]")
            inner = _template(suite.templates / "steps", include, at, outer)
            steps += _steps(suite, inner, f"{at}({include.include})", (*outer, include.include))
        else:
            steps.append(entry)
    return steps


def _script(suite: Suite, entries: list[Any], place: str, outer: tuple[str, ...]) -> list[Any]:
    steps = []
    for index, entry in enumerate(entries):
        if isinstance(entry, dict) and "include" in entry:
            include = convert(entry, ScriptInclude, at := f"{place}[{index}]")
            inner = _template(suite.templates / "scripts", include, at, outer)
            inner = _script(suite, inner, f"{at}({include.include})", (*outer, include.include))
            steps += _renamed(convert(inner, list[dict[str, Any]], at), include, at)
        else:
            steps.append(entry)
    return steps


def _renamed(steps: list[dict[str, Any]], include: ScriptInclude, place: str) -> list[dict[str, Any]]:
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
