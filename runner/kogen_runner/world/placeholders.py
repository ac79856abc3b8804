"""`{name}` and `{name:arg}` in a case. An unknown name stays as typed, so shell braces and `{path}` survive."""

import re
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar, cast

import msgspec

from kogen_runner.findings import NoEvidence
from kogen_runner.kogen.layout import DEFAULT_SLUG, sha256
from kogen_runner.values import Deferred
from kogen_runner.world.evidence import read_file
from kogen_runner.world.world import World

T = TypeVar("T")

PLACEHOLDER = re.compile(r"\{([a-z][a-z0-9_]*)(?::([^{}\s]*))?\}")


def _run_id(world: World, slug: str) -> str:
    return world.kogen.run(slug or DEFAULT_SLUG).folder.name


async def _base(world: World, branch: str, suffix: str = "") -> str:
    return await world.git.resolve(world.origin, f"refs/heads/{branch or world.case.base_branch}{suffix}")


async def _approval(world: World, slug: str) -> str:
    return await world.git.resolve(world.origin, f"refs/kogen/intents/{slug or DEFAULT_SLUG}")


async def _first_8(value: Awaitable[str]) -> str:
    return (await value)[:8]


async def _origin_file_hash(world: World, path: str) -> str:
    return sha256(await world.git.read(world.origin, "cat-file", "blob", f"refs/heads/{world.case.base_branch}:{path}"))


# Each takes the world and the text after the colon, and gives a value or an awaitable one.
PLACEHOLDERS: dict[str, Callable[[World, str], object]] = {
    "abs": lambda w, path: w.path(path),
    "absent_sha": lambda w, _: sha256(b"kogen:absent"),
    "approval8": lambda w, slug: _first_8(_approval(w, slug)),
    "approval_commit": _approval,
    "argv_log": lambda w, _: expand(w, w.argv_log or str(w.path("argv.log", "stubs"))),
    "auth_path": lambda w, _: w.auth_path,
    "base": lambda w, _: w.case.base_branch,
    "base_sha": _base,
    "base_sha8": lambda w, branch: _first_8(_base(w, branch)),
    "base_tree": lambda w, branch: _base(w, branch, "^{tree}"),
    "case": lambda w, _: w.root,
    "case_id": lambda w, _: w.case.id,
    "checkout": lambda w, _: w.checkout,
    "data": lambda w, _: w.suite.data,
    "fake_port": lambda w, _: w.fake_url.rpartition(":")[2],
    "fake_url": lambda w, _: w.fake_url,
    "hash6": lambda w, slug: w.kogen.approval_hash(slug or DEFAULT_SLUG)[:6],
    "hash64": lambda w, slug: w.kogen.approval_hash(slug or DEFAULT_SLUG),
    "hash8": lambda w, slug: w.kogen.approval_hash(slug or DEFAULT_SLUG)[:8],
    "head_sha": lambda w, _: w.git.resolve(w.checkout, "HEAD"),
    "home": lambda w, _: w.folders["home"],
    "id8": lambda w, slug: _run_id(w, slug)[:8],
    "intent_sha": lambda w, slug: sha256(read_file(w.kogen.intent(slug or DEFAULT_SLUG))),
    "kogen": lambda w, _: w.settings.implementation,
    "nowhere": lambda w, _: w.folders["nowhere"],
    "origin": lambda w, _: w.origin,
    "python": lambda w, _: sys.executable,
    "ref": lambda w, name: w.git.resolve(w.origin, name),
    "run_dir": lambda w, slug: w.kogen.run(slug or DEFAULT_SLUG).folder,
    "run_id": _run_id,
    "sha256_file": lambda w, path: sha256(read_file(w.path(path))),
    "sha256_origin": _origin_file_hash,
    "state_key": lambda w, _: w.kogen.state_key,
    "state_root": lambda w, _: w.kogen.state_root,
    "stubs": lambda w, _: w.folders["stubs"],
    "templates": lambda w, _: w.suite.templates,
    "tmp": lambda w, _: w.folders["tmp"],
    "var": World.variable,
}


def _fields(struct: msgspec.Struct) -> dict[str, Any]:
    verbatim = getattr(struct, "verbatim", ())
    return {name: getattr(struct, name) for name in struct.__struct_fields__ if name not in verbatim}


def strings(value: Any) -> Iterator[str]:
    """Every string and key in a value, but for the fields that a struct lists as `verbatim`."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, msgspec.Struct):
        yield from strings(list(_fields(value).values()))
    elif isinstance(value, list | dict):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(inner)


def _substitute(value: Any, values: dict[str, str]) -> Any:
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda found: values.get(found[0], found[0]), value)
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **{k: _substitute(v, values) for k, v in _fields(value).items()})
    if isinstance(value, dict):
        copy: dict[str, Any] = {}
        for key, inner in value.items():
            name, new = _substitute(key, values), _substitute(inner, values)
            if copy.setdefault(name, new) != new:  # One of the two would never be checked.
                raise NoEvidence(f"the key {key}", "a name of its own", f"{name}, which another key also stands for")
        return copy
    return [_substitute(inner, values) for inner in value] if isinstance(value, list) else value


async def expand(world: World, value: T) -> T:
    """A copy with its placeholders replaced, in one pass: what a placeholder gives is not expanded again."""
    values: dict[str, str] = {}
    for text in strings(value):
        for found in PLACEHOLDER.finditer(text):
            if found[1] in PLACEHOLDERS and found[0] not in values:
                try:
                    result = PLACEHOLDERS[found[1]](world, found[2] or "")
                    values[found[0]] = str(await result if isinstance(result, Awaitable) else result)
                except NoEvidence as error:
                    raise NoEvidence(f"{found[0]}: {error.where}", error.expected, error.observed) from None
    return cast(T, _substitute(value, values)) if values else value


async def resolve(world: World, deferred: Deferred[T]) -> T:
    return deferred.of(await expand(world, deferred.raw))
