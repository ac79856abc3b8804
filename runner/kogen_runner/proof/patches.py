"""Mutants and variants: small changes to the control, kept as data and patched into a scratch copy of it."""

import importlib.util
import py_compile
import shlex
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from kogen_fake.validation import InvalidInput, convert
from kogen_runner.suite.folder import Suite, located, read_json
from kogen_runner.values import Strict, Text, joined
from kogen_runner.world.folders import write_file


class Edit(Strict):
    file: str
    """A path in the `kogen_control` package."""
    old: Annotated[str, msgspec.Meta(min_length=1)]
    """Text that occurs there exactly once."""
    new: str


class Patch(Strict, kw_only=True):
    id: str
    clause: str
    edits: list[Edit] = []


class Mutant(Patch, kw_only=True):
    """A plausible bug."""

    bug: str
    caught_by: Annotated[dict[str, int | Literal["final"]], msgspec.Meta(min_length=1)]
    """Each case that must fail, and the step at which it must."""
    spares: str
    """A neighbouring case that must still pass, so that the bug is no blunt one."""


class Variant(Patch, kw_only=True):
    """A change to something that the spec leaves free."""

    change: str
    wrapper: Text | None = None
    """A shell script that stands in for the executable. `$control` is the real one."""


P = TypeVar("P", bound=Patch)


def read_patches(suite: Suite, folder: str, kind: type[P]) -> list[P]:
    patches: dict[str, P] = {}
    for path in sorted((suite.root / folder).glob("*.json")):
        try:
            for index, raw in enumerate(convert(read_json(path), list[Any])):
                if (patch := convert(raw, kind, f"[{index}]")) is not patches.setdefault(patch.id, patch):
                    raise InvalidInput(f"[{index}]", f'the id "{patch.id}" is already used')
        except InvalidInput as error:
            raise located(error, path) from None
    return list(patches.values())


def _control_source() -> Path:
    spec = importlib.util.find_spec("kogen_control")  # Finds it without importing it.
    assert spec and spec.origin
    return Path(spec.origin).parent


def patched_files(patches: Iterable[Patch]) -> dict[str, str]:
    """The new text of each file that the patches change. One that no longer applies is refused."""
    source, texts = _control_source(), dict[str, str]()
    for patch in patches:
        for edit in patch.edits:
            path = source / edit.file
            if not path.is_file() or not path.resolve().is_relative_to(source.resolve()):
                raise InvalidInput(patch.id, f"no longer applies: the control has no file {edit.file}")
            text = texts.get(edit.file) or path.read_text(encoding="utf-8")
            if (count := text.count(edit.old)) != 1:
                raise InvalidInput(patch.id, f"no longer applies: {edit.file} has {edit.old!r} {count} times, not once")
            texts[edit.file] = text.replace(edit.old, edit.new)
    return texts


# Both a shell script and a Python one, since a `#!` line cannot hold every path. The copy beside it is found first.
_LAUNCHER = """#!/bin/sh
''':'
exec {python} "$0" "$@"
'''
import sys
from kogen_control.main import main
sys.exit(main())
"""


def build_control(folder: Path, patches: list[P]) -> Path:
    """Copies the control into `folder`, patches it, and gives its executable."""
    texts, package = patched_files(patches), folder / "kogen_control"
    shutil.copytree(_control_source(), package)
    for name, text in texts.items():
        write_file(package / name, text.encode())
        try:
            if name.endswith(".py"):
                py_compile.compile(str(package / name), doraise=True)
        except py_compile.PyCompileError as error:
            raise InvalidInput(", ".join(p.id for p in patches), f"breaks {name}: {error.exc_value}") from None
    executable = folder / "kogen-control"
    write_file(executable, _LAUNCHER.format(python=shlex.quote(sys.executable)).encode(), 0o755)
    for patch in patches:
        if isinstance(patch, Variant) and patch.wrapper:
            script = f"#!/bin/sh\ncontrol={shlex.quote(str(executable))}\n{joined(patch.wrapper)}"
            write_file(executable := executable.with_name(f"{executable.name}-wrapped"), script.encode(), 0o755)
    return executable
