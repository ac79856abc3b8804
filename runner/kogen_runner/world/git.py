"""The runner's own git calls. They bypass the case's stubs, and each has a timeout."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kogen_runner.findings import HarnessError, NoEvidence
from kogen_runner.world.evidence import as_text, files_below, require_access
from kogen_runner.world.processes import Custody, Process

NAME, EMAIL = "Kogen Test", "test@kogen.invalid"
IDENTITY = {f"GIT_{who}_{key}": v for who in ("AUTHOR", "COMMITTER") for key, v in (("NAME", NAME), ("EMAIL", EMAIL))}
TIMEOUT_S = 120

# Git only warns of a folder that it cannot read, and exits 0. What it is "unable to access" is only a settings file.
_LOCKED_OUT = rb"(?m)^(?!warning: unable to access).*: Permission denied$"
_NO_EXTRAS = ("maintenance.auto=false", "gc.auto=0", "core.fsmonitor=false", "core.hooksPath=/dev/null")
_PLAIN = [word for setting in (*_NO_EXTRAS, "commit.gpgsign=false") for word in ("-c", setting)]


def global_config(identity: bool) -> str:
    user = f"[user]\n\tname = {NAME}\n\temail = {EMAIL}\n" if identity else ""
    return user + (
        "[init]\n\tdefaultBranch = main\n[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n"
        '[core]\n\tautocrlf = false\n[protocol "file"]\n\tallow = always\n[advice]\n\tdetachedHead = false\n'
    )


@cache
def find_program(name: str, path: str) -> str:
    if not (found := shutil.which(name, path=path) or shutil.which(name)):
        raise HarnessError(f"{name} is not on PATH")
    return found


@dataclass
class Git:
    custody: Custody
    program: str
    env: dict[str, str]

    async def run(self, repository: Path, *args: str, stdin: bytes | None = None, **env: str) -> Process:
        """Git as a case asked for it, whatever its status."""
        if not os.path.isdir(repository):
            raise NoEvidence(str(repository), "a folder to run git in", "none")
        require_access(repository, os.X_OK)
        # A repository that lost its .git must not be taken for one that lies above the workdir.
        env = self.env | {"GIT_OPTIONAL_LOCKS": "0", "GIT_CEILING_DIRECTORIES": str(repository.parent)} | env
        process = self.custody.start([self.program, *args], repository, env, stdin)
        await process.finish(TIMEOUT_S)
        return process

    async def read(self, repository: Path, *args: str, stdin: bytes | None = None, **env: str) -> bytes:
        """Gathers evidence, without hooks or maintenance. A failure means that there is none."""
        process = await self.run(repository, *_PLAIN, *args, stdin=stdin, LC_MESSAGES="C", **env)
        if process.exit != 0 or process.cut_short or re.search(_LOCKED_OUT, process.stderr):
            said = (
                process.cut_short or f"exit {process.exit}: {as_text(process.stderr or process.stdout).strip()[-500:]}"
            )
            raise NoEvidence(f"git {' '.join(args)} in {repository.name}", "success", said)
        return bytes(process.stdout)

    async def do(self, repository: Path, *args: str, stdin: bytes | None = None, **env: str) -> str:
        """Arranges the world. A failure is the harness's."""
        try:
            return as_text(await self.read(repository, *args, stdin=stdin, **env)).strip()
        except NoEvidence as error:
            raise HarnessError(str(error)) from None

    async def refs(self, repository: Path) -> dict[str, str]:
        for folder in ("refs", ".git/refs"):  # Here git does not even warn.
            files_below(repository / folder)
        listing = as_text(await self.read(repository, "for-each-ref", "--format=%(refname) %(objectname)"))
        return dict(line.split(" ") for line in listing.split("\n") if line)

    async def resolve(self, repository: Path, name: str) -> str:
        """The object that a name stands for, or an empty string."""
        process = await self.run(repository, "rev-parse", "--verify", "--quiet", name)
        if process.exit not in (0, 1):
            raise NoEvidence(f"{name} in {repository.name}", "a readable repository", as_text(process.stderr).strip())
        return as_text(process.stdout).strip()
