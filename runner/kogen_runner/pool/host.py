"""Turns a command's flags into what a run needs on this host: folders, settings, and the needs that it lacks."""

import getpass
import os
import re
import secrets
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.pool import needs
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import CaseFile
from kogen_runner.world.folders import new_folder
from kogen_runner.world.settings import Settings

HELP_VARIABLE = "KOGEN_CONTROL_HELP"


def find_implementation(name: str) -> str:
    """Its absolute path. Symlinks stay, since a program may act on the name that it is called by."""
    path = name if os.path.lexists(name) and not os.path.isdir(name) else shutil.which(name)
    if path is None or not os.path.isfile(path):
        raise InvalidInput(name, "is a folder, not an executable" if os.path.isdir(name) else "no such executable")
    if not os.access(path, os.X_OK):
        raise InvalidInput(name, "is not executable; try chmod +x")
    return os.path.abspath(path)


def find_control() -> str:
    beside = os.pathsep.join([sysconfig.get_path("scripts"), os.path.dirname(os.path.realpath(sys.argv[0]))])
    return find_implementation(shutil.which("kogen-control", path=beside) or "kogen-control")


@dataclass
class Host:
    """The values of `cli.options.host_options`."""

    jobs: int
    workdir: Path | None
    keep: bool
    time_scale: float
    run_timeout: float
    path: str
    lang: str
    env: dict[str, str]
    skip_needs: list[str]
    network: str
    spec_data: Path | None

    @contextmanager
    def folders(self) -> Iterator[tuple[Path, Path]]:
        """The workdir, and the folder for worlds: the same, unless its path is unfit for shell and regexes."""
        if self.workdir is None:
            # Not /tmp: sandboxes leave it writable (§5.3), and custody cases need the checkout not to be.
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kogen-conformance"
            cache.mkdir(parents=True, exist_ok=True)
            workdir = new_folder(cache.resolve(), secrets.token_hex(3))
        else:
            (workdir := self.workdir.resolve()).mkdir(parents=True, exist_ok=True)
        plain = re.fullmatch(r"[A-Za-z0-9_./@=,-]+", str(workdir))
        worlds = workdir if plain else Path(tempfile.mkdtemp(prefix="kogen-conformance-", dir="/var/tmp")).resolve()
        try:
            yield workdir, worlds
        finally:
            for made in {worlds, workdir} - ({workdir} if self.workdir else set()):
                with suppress(OSError):
                    made.rmdir()  # Only if nothing was kept in it.

    def settings(self, suite: Suite, worlds: Path, implementation: str, control: bool) -> Settings:
        pages = self._help_pages(suite) if control else None
        return Settings(
            suite=str(suite.root),
            worlds=str(worlds),
            implementation=implementation,
            path=self.search_path,
            lang=self.lang,
            user=_user(),
            env=({HELP_VARIABLE: pages} if pages else {}) | self.env,
            time_scale=self.time_scale,
            run_timeout=self.run_timeout,
            keep=self.keep,
            spec_data=str(self.spec_data) if self.spec_data else None,
        )

    @property
    def search_path(self) -> str:
        """Absolute, since cases run elsewhere."""
        return os.pathsep.join(os.path.abspath(folder) for folder in self.path.split(os.pathsep) if folder)

    def _help_pages(self, suite: Suite) -> str | None:
        """Where the control finds the spec's help pages, which are not ours to ship."""
        if (published := suite.data / "v1.2" / "help").is_dir():
            return str(published)
        given = self.env.get(HELP_VARIABLE) or os.environ.get(HELP_VARIABLE)
        return os.path.abspath(given) if given else str(self.spec_data / "help") if self.spec_data else None

    def skipped_needs(self, suite: Suite, cases: Iterable[CaseFile], control: bool) -> dict[str, str]:
        """For each need that makes a case skip, the reason. Probes fork, so call this before any thread starts."""
        wanted = {need for case in cases for need in case.header.needs}
        for name in self.skip_needs:
            if name not in (known := {*wanted, *needs.KNOWN_NEEDS}):
                raise InvalidInput("--skip-needs", f'no case needs "{name}"{suggest(name, known)}')
        reasons = needs.unmet(wanted, self.search_path)
        if "offline" in wanted and not needs.is_offline(self.network):
            reasons["offline"] = "needs a network with only loopback, so that it cannot reach a real provider"
        if control and not self._help_pages(suite):
            reasons["help-pages"] = f"the control prints the spec's help pages only from the folder in {HELP_VARIABLE}"
        return reasons | {need: f"needs {need}, which --skip-needs names" for need in self.skip_needs}


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run with an id that has no name.
        return str(os.getuid())
