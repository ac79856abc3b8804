"""The protected manifest and the gate files (§2.5.2)."""

import os
from collections.abc import Collection

from kogen_control.cli.project import Project
from kogen_control.common import Failure, read, sha256
from kogen_control.formats import globs
from kogen_control.formats.intent import Intent, intent_path

ABSENT = sha256(b"kogen:absent")
INTERPRETERS = ("sh", "bash", "zsh", "dash", "python", "python3", "ruby", "node", "perl", "elixir", "escript")


def program_files(argv: list[str]) -> list[str]:
    """The files that a command's behaviour is written in."""
    program = os.path.basename(argv[0])
    if program == "make":
        return ["Makefile", "GNUmakefile", "makefile"]
    files = [part for part in argv[1:] if not part.startswith("-")] if program in INTERPRETERS else argv
    return [file.removeprefix("./") for file in files[:1]]


def gate_patterns(project: Project, tracked: Collection[str]) -> list[str]:
    config = project.config
    commands = [spec.argv for spec in config.checks + config.acceptance_checks + config.fix]
    if "run" in config.acceptance:
        commands.append(config.acceptance["run"])
    programs = [
        file
        for argv in commands
        for file in program_files(argv)
        if file in tracked or (not file.startswith(("/", "../")) and os.path.isfile(f"{project.checkout}/{file}"))
    ]
    return sorted({".kogen/project.yaml", *config.gate_paths, *project.adapter.gate_paths, *programs})


def content(path: str) -> bytes | None:
    """A path's bytes as git would store them."""
    if os.path.islink(path):
        return os.fsencode(os.readlink(path))
    return read(path) if os.path.isfile(path) else None


def protected_manifest(project: Project, slug: str, intent: Intent, test: bytes) -> dict[str, str]:
    """The manifest from the origin's base. It refuses a checkout whose protected files differ from the base's."""
    entries = project.origin.entries(project.base_sha)
    patterns = project.config.protected_paths + ([] if intent.changes_gate else gate_patterns(project, entries))
    paths: set[str] = set()
    for pattern in (pattern.removeprefix("./") for pattern in patterns):
        if globs.is_literal(pattern):
            paths.update([path for path in entries if path.startswith(pattern + "/")] or [pattern])
        else:
            paths.update(path for path in entries if globs.matches(pattern, path))
    own = {intent_path(slug): sha256(intent.data), project.adapter.candidate_path(slug): sha256(test)}
    paths -= {*own, project.adapter.source_path(slug)}

    present = sorted(paths & entries.keys())
    blobs = dict(zip(present, project.origin.objects([entries[path][1] for path in present]), strict=True))
    if stale := [path for path in sorted(paths) if content(f"{project.checkout}/{path}") != blobs.get(path)]:
        detail = f"checkout is behind {project.base}: {', '.join(stale)} differ; update your checkout first"
        raise Failure("environment/checkout_behind_base", detail)
    return {path: ABSENT if (blob := blobs.get(path)) is None else sha256(blob) for path in sorted(paths)} | own
