"""The meta line: what was run, on what."""

import hashlib
import os
import platform
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from kogen_fake.validation import InvalidInput, convert
from kogen_runner.findings import HarnessError
from kogen_runner.results.model import Meta
from kogen_runner.results.verdict import OPTIONAL_PROFILE
from kogen_runner.suite import lock
from kogen_runner.suite.case import Header
from kogen_runner.suite.folder import Suite, read_json
from kogen_runner.suite.selection import Catalogue, Selection
from kogen_runner.world.git import find_program
from kogen_runner.world.settings import Settings


def listed_clauses(suite: Suite) -> list[str]:
    path = suite.data / "clauses.json"
    return convert(read_json(path), list[str], f"{path}: ") if path.exists() else []


def _is_required(header: Header) -> bool:
    other_system = {"linux", "darwin"}.intersection(header.needs).difference([sys.platform])
    return header.scope == "implementation" and header.profile != OPTIONAL_PROFILE and not other_system


def _git_version(settings: Settings) -> str:
    try:
        git = find_program("git", settings.path)
    except HarnessError as error:
        raise InvalidInput("", str(error)) from None
    return subprocess.run([git, "--version"], capture_output=True, text=True, timeout=60).stdout.strip()


def _file_hash(path: str) -> str | None:
    if not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def describe_run(
    suite: Suite, catalogue: Catalogue, selection: Selection, settings: Settings, workdir: Path, control: bool
) -> Meta:
    hashes = lock.file_hashes(suite)
    changes = lock.changes(suite, hashes)
    return Meta(
        suite=suite.manifest.name,
        suite_version=suite.version,
        kogen=settings.implementation,
        platform=f"{platform.system()}-{platform.release()}-{platform.machine()}",
        git=_git_version(settings),
        started=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        time_scale=settings.time_scale,
        profiles=selection.profiles,
        workdir=str(workdir),
        spec_revision=selection.spec_revision or suite.manifest.spec_revision,
        implementation_sha256=_file_hash(settings.implementation),
        runner_version=version("kogen-conformance"),
        control=control,
        suite_digest=lock.digest(hashes),
        suite_modified=None if changes is None else bool(changes),
        selected=[case.header.id for case in selection.cases],
        required=[case.header.id for case in catalogue.select([], [], []).cases if _is_required(case.header)],
        clauses=listed_clauses(suite),
    )
