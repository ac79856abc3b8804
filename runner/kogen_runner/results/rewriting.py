"""Takes out of results what must not be published: tokens always, and with `--portable` the host's names."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar, cast

import msgspec

from kogen_runner.checks.secrets import SHORTEST_SECRET

T = TypeVar("T")
Rewrite = Callable[[str], str]

# Fields that hold the suite's own names, or one of a few words.
_NAMES = {"id", "profile", "profiles", "title", "spec", "file", "scope", "needs", "status", "outcome", "instance"}
_NAMES |= {"suite", "selected", "shard", "required", "clauses", "relation", "bucket", "conduct"}

_WORD = re.compile(r"[A-Za-z0-9_.-]{24,}")
_TOKEN_SHAPES = r"eyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_.-]*|(?<![A-Za-z0-9])(?:sk|xai)-[A-Za-z0-9_-]{16,}"
_SECRET_VARIABLE = re.compile("TOKEN|SECRET|PASSWORD|KEY", re.IGNORECASE)


def rewritten(value: T, rewrite: Rewrite) -> T:
    """A copy with every text rewritten."""
    copy: Any = value
    if isinstance(value, str):
        copy = rewrite(value)
    elif isinstance(value, list | tuple):
        copy = [rewritten(inner, rewrite) for inner in value]
    elif isinstance(value, dict):
        copy = {rewritten(key, rewrite): rewritten(inner, rewrite) for key, inner in value.items()}
    elif isinstance(value, msgspec.Struct):
        names = (name for name in value.__struct_fields__ if name not in _NAMES)
        copy = msgspec.structs.replace(value, **{name: rewritten(getattr(value, name), rewrite) for name in names})
    return cast(T, copy)


def redactor(tokens: Iterable[str], env: Mapping[str, str]) -> Rewrite:
    """Hides those tokens, what clipping left of one, all that is shaped like one, and secrets given with `--env`.

    Each gets a number of its own, so that a report can still show that two differ.
    """
    given = (value for name, value in env.items() if _SECRET_VARIABLE.search(name) and len(value) >= SHORTEST_SECRET)
    secrets = sorted({*tokens, *given}, key=len, reverse=True)
    whole = re.compile("|".join([*map(re.escape, secrets), _TOKEN_SHAPES]))
    numbers: dict[str, int] = {}

    def hide(found: re.Match[str]) -> str:
        token = next((secret for secret in secrets if found[0] in secret), found[0])
        return f"<token {numbers.setdefault(token, len(numbers) + 1)}>"

    def hide_part(found: re.Match[str]) -> str:
        return hide(found) if any(found[0].strip(".") in secret for secret in secrets) else found[0]

    return lambda text: _WORD.sub(hide_part, whole.sub(hide, text))


def anonymiser(places: Mapping[str, str], user: str | None) -> Rewrite:
    """Puts `<name>` for each path in `places`, and `<user>` for the user's name where it is a word by itself."""
    names = {path: name for path, name in places.items() if path.strip("/")}
    patterns = [rf"{re.escape(path)}(?![\w-])" for path in sorted(names, key=len, reverse=True)]
    pattern = re.compile("|".join([*patterns, *([rf"(?<![\w<]){re.escape(user)}(?![\w>])"] if user else [])]))
    return lambda text: pattern.sub(lambda found: f"<{names.get(found[0], 'user')}>", text)
