"""The keys and values that `project.yaml` and `config.yaml` allow (§2.3). Every issue is reported.

A rule takes a value and its place, and yields what is wrong with it.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from kogen_control.common import inside

Rule = Callable[[Any, str], Iterator[str]]

LADDERS = ("ladder", "ladder-diverse", "ladder-luna", "ladder-sol-low", "ladder-sol-medium", "ladder-sol-high")
RECIPES = (*LADDERS, "plan-shell", "staged", "direct", "direct-escalate", "direct-shell", "escalate-shell")
ROLES = ("builder", "planner", "shaper", "auditor", "reviewer", "context", "rung2", "rung3")


def must(what: str, holds: Callable[[Any], object]) -> Rule:
    def rule(value: Any, place: str) -> Iterator[str]:
        if not holds(value):
            yield f"{place} must be {what}"

    return rule


def is_text(value: Any) -> bool:
    return isinstance(value, str) and value != ""


def is_label(value: Any) -> bool:
    return is_text(value) and bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", value))


def is_relative(value: Any) -> bool:
    return is_text(value) and not set("\0\r\n") & set(value) and not {"", ".", "..", ".git"} & set(value.split("/"))


def is_fallback(value: Any) -> bool:
    """The spec names `build.fallback` without a type, so each way in which it writes a model is taken."""

    def is_model(entry: Any) -> bool:
        return is_text(entry) or (isinstance(entry, dict) and all(map(is_text, entry.values())))

    choices = value.values() if isinstance(value, dict) else [value]
    return all(is_model(choice) or list_of(is_model)(choice) for choice in choices)


def list_of(holds: Callable[[Any], object]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list) and all(map(holds, value))


def integer(low: int, high: int | None = None) -> Rule:
    def holds(value: Any) -> bool:
        digits = isinstance(value, str) and re.fullmatch(r"[0-9]{1,15}", value)
        return bool(digits) and low <= int(value) <= (high or int(value))

    unbounded = "a positive integer" if low == 1 else f"an integer of at least {low}"
    return must(f"an integer from {low} to {high}" if high else unbounded, holds)


def one_of(*names: str) -> Rule:
    return must(" or ".join(names), lambda value: value in names)


def fields(rules: Mapping[str, Rule], required: tuple[str, ...] = (), noun: str = "key", root: bool = False) -> Rule:
    def rule(value: Any, place: str) -> Iterator[str]:
        if not isinstance(value, dict):
            yield f"{place} must be a map"
            return
        for key, entry in value.items():
            if key in rules:
                yield from rules[key](entry, key if root else f"{place}.{key}")
            else:
                yield f'{place} has unknown {noun} "{key}"'
        for key in required:
            if key not in value:
                yield f"missing required key `{key}`" if root else f"{place} is missing required key `{key}`"

    return rule


TEXT = must("a non-empty string", is_text)
TEXTS = must("a list of non-empty strings", list_of(is_text))
ARGV = must("a non-empty list of strings", lambda value: value and list_of(is_text)(value))
PATHS = must("a list of relative paths inside the checkout", list_of(is_relative))
LABEL = must("an account label", is_label)
BOOLEAN = one_of("true", "false")
CHECK = fields({"name": TEXT, "argv": ARGV, "timeout_ms": integer(1)}, ("name", "argv", "timeout_ms"))
MODEL = fields({"model": TEXT, "effort": TEXT})


def checks(value: Any, place: str) -> Iterator[str]:
    if not isinstance(value, list):
        yield f"{place} must be a list"
        return
    for index, check in enumerate(value, 1):
        yield from CHECK(check, f"{place}[{index}]")
    names = [check["name"] for check in value if isinstance(check, dict) and is_text(check.get("name"))]
    yield from (f'{place} has duplicate name "{name}"' for name in dict.fromkeys(names) if names.count(name) > 1)


def outputs(value: Any, place: str) -> Iterator[str]:
    yield from PATHS(value, place)
    if list_of(is_relative)(value) and sum(inside(one, other) for one in value for other in value) > len(value):
        yield f"{place} must be free of duplicates and overlaps"


def domains(value: Any, place: str) -> Iterator[str]:
    yield from fields(dict.fromkeys(value if isinstance(value, dict) else (), TEXTS))(value, place)


def environment(value: Any, place: str) -> Iterator[str]:
    names = value if isinstance(value, dict) else {}
    yield from fields(dict.fromkeys(names, must("a string", lambda entry: isinstance(entry, str))))(value, place)
    for name in names:
        if name.startswith("KOGEN_") or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            yield f'{place} has invalid name "{name}"; KOGEN_* names are reserved'


def acceptance(value: Any, place: str) -> Iterator[str]:
    rules = {
        "adapter": one_of("exunit", "command", "rails"),
        "timeout_ms": integer(1),
        "ext": TEXT,
        "candidate_dir": must("a relative path inside the checkout", is_relative),
        "run": ARGV,
    }
    by_command = isinstance(value, dict) and value.get("adapter") == "command"
    yield from fields(rules, ("ext", "candidate_dir", "run") if by_command else ())(value, place)


def recipe(value: Any, place: str) -> Iterator[str]:
    if value not in (*RECIPES, *(f"{name}+edge" for name in LADDERS)):
        yield f'{place} must be one of {", ".join(RECIPES)}; got "{value}"'


def demotion(value: Any, place: str) -> Iterator[str]:
    """§3.8.2."""
    yield from BOOLEAN(value, place)
    if value == "true":
        yield f"{place} has no admitted calibration"


BUILD = fields(
    {
        "recipe": recipe,
        "roles": fields(dict.fromkeys(ROLES, MODEL), noun="role"),
        "wall_minutes": integer(1),
        "budget_ms": integer(1),
        "edge_tests": BOOLEAN,
        "model_fallback": BOOLEAN,
        "fallback": must("a model, a list of models, or a map from roles to those", is_fallback),
        "context_bytes": integer(16_000),
        "plan_max_words": integer(300, 2000),
        "tool_result_tokens": integer(128, 100_000),
        "model_generation_tokens": integer(1, 100_000),
        "luna_provider_mode": one_of("responses", "lite"),
        "land": one_of("green", "green-or-advisory"),
        "auditor_demotion": demotion,
        "ladder": fields(
            {
                "max_rungs": integer(1),
                "experimental_r4": BOOLEAN,
                "on_hard": one_of("parallel", "skip_first"),
                "repeat_from": one_of("0", "1", "2", "3", "null"),
            }
        ),
    }
)
MACHINE = fields({"build": BUILD}, root=True)
PROJECT = fields(
    {
        "name": TEXT,
        **dict.fromkeys(("checks", "acceptance_checks", "setup", "fix"), checks),
        "setup_outputs": outputs,
        "setup_inputs": PATHS,
        "format": ARGV,
        "protected_paths": TEXTS,
        "gate_paths": TEXTS,
        "domains": domains,
        "env": environment,
        "sandbox": BOOLEAN,
        "base": TEXT,
        "acceptance": acceptance,
        "shaping": fields({"proof": one_of("none", "witness"), "witness_rounds": integer(0)}),
        "build": BUILD,
        "account": LABEL,
    },
    required=("name", "checks"),
    root=True,
)
