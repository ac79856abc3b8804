"""Steps that move the checkout and the origin."""

from pathlib import Path
from typing import Any

import msgspec

from kogen_runner.checks.repository import snapshot
from kogen_runner.findings import Findings
from kogen_runner.steps.base import Step
from kogen_runner.values import Folder, Strict, Text, joined
from kogen_runner.world.world import World


async def commit(world: World, repository: Path, message: str, paths: list[str], allow_empty: bool) -> None:
    await world.git.do(repository, "add", "--all", "--", *paths)
    await world.git.do(repository, "commit", "--quiet", *(["--allow-empty"] if allow_empty else []), "-m", message)


async def push(world: World, refspec: Any = None) -> None:
    """A string is a refspec. Anything else pushes HEAD to the base."""
    if not isinstance(refspec, str):
        refspec = f"HEAD:refs/heads/{world.case.base_branch}"
    if world.origin != world.checkout:
        receiver = "git -c receive.denyCurrentBranch=updateInstead -c receive.autogc=false receive-pack"
        await world.git.do(world.checkout, "push", "--quiet", f"--receive-pack={receiver}", "origin", refspec)
    elif refspec != f"HEAD:refs/heads/{world.case.base_branch}" or not await _on_base(world, world.checkout):
        await world.git.do(world.checkout, "push", "--quiet", ".", refspec)


async def _on_base(world: World, repository: Path) -> bool:
    return await world.git.do(repository, "branch", "--show-current") == world.case.base_branch


class CommitOptions(Strict):
    message: str = "Change the checkout"
    in_: Folder = msgspec.field(name="in", default="checkout")
    paths: list[str] = []
    allow_empty: bool = False
    push: bool | str = False


class Commit(Step):
    commit: str | CommitOptions

    async def perform(self, world: World, findings: Findings) -> None:
        options = CommitOptions(self.commit) if isinstance(self.commit, str) else self.commit
        await commit(world, world.folders[options.in_], options.message, options.paths, options.allow_empty)
        if options.push:
            await push(world, options.push)


class Push(Step):
    push: Any

    async def perform(self, world: World, findings: Findings) -> None:
        await push(world, self.push)


class OriginChange(Strict):
    files: dict[str, Text] = {}
    delete: list[str] = []
    message: str = "Move the base"
    pull: bool = False


class OriginCommit(Step):
    origin_commit: OriginChange

    async def perform(self, world: World, findings: Findings) -> None:
        change, git, origin, base = self.origin_commit, world.git, world.origin, f"refs/heads/{world.case.base_branch}"
        index = {"GIT_INDEX_FILE": str(world.root / "origin-commit.index")}
        old = await git.do(origin, "rev-parse", "--verify", base)
        await git.do(origin, "read-tree", old, stdin=None, **index)
        listing = [entry.partition("\t") for entry in (await git.do(origin, "ls-tree", "-r", "-z", old)).split("\0")]
        executable = {name for about, _, name in listing if about.startswith("100755")}
        entries = [
            f"0 {'0' * len(old)}\t{name}\0"
            for _, _, name in listing
            if name and any(Path(name).is_relative_to(gone) for gone in change.delete)
        ]
        for name, text in change.files.items():
            blob = await git.do(origin, "hash-object", "-w", "--stdin", stdin=joined(text).encode())
            entries.append(f"{100755 if name in executable else 100644} {blob}\t{name}\0")
        await git.do(origin, "update-index", "-z", "--index-info", stdin="".join(entries).encode(), **index)
        tree = await git.do(origin, "write-tree", stdin=None, **index)
        new = await git.do(origin, "commit-tree", tree, "-p", old, "-m", change.message)
        if world.case.topology != "clone" and await _on_base(world, origin):
            await git.do(origin, "merge", "--quiet", "--ff-only", new)
        else:
            await git.do(origin, "update-ref", base, new, old)
        if change.pull and origin != world.checkout:
            await git.do(world.checkout, "pull", "--quiet", "--ff-only", "origin", world.case.base_branch)


class Snapshot(Step):
    snapshot: str

    async def perform(self, world: World, findings: Findings) -> None:
        world.snapshots[self.snapshot] = await snapshot(world)
