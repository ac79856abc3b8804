"""Recovery preserves each workspace of a dead run before it cleans up (§3.10)."""

import io
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from kogen_runner.checks.journal import read_journal
from kogen_runner.findings import Findings, NoEvidence
from kogen_runner.kogen.layout import DEFAULT_SLUG, Run, sha256
from kogen_runner.values import Strict
from kogen_runner.world.evidence import as_text, is_present, read_file, read_json
from kogen_runner.world.world import World

Tree = dict[str, dict[str, str] | None]
"""For each path, its text and git mode, or None where there is no such file."""

_RECORD = {"verification": "unverified", "base": "$nonempty", "workspace": "$nonempty"}


class Preserved(Strict):
    text: str
    mode: Literal["100644", "100755", "120000", 100644, 100755, 120000] = "100644"


class Recovery(Strict, tag_field="kind", tag="recovery"):
    slug: str = DEFAULT_SLUG
    files: dict[str, Preserved | None] = {}
    allow_pending: bool = False

    async def check(self, world: World, findings: Findings) -> None:
        run = world.kogen.run(self.slug)
        if self.allow_pending and not run.record.get("recovery") and run.record.get("cleanup_pending") is True:
            where, trees = "the retained workspace", await self._retained(world, run)
        else:
            wanted = {"cleanup_pending": False, "recovery": {"$min_len": 1, "$each": _RECORD}}
            if not findings.match("run.json", wanted, run.record):
                return
            where, trees = "the preserved tree", [await self._preserved(world, run, r) for r in run.record["recovery"]]
        expected: Tree = {name: _entry(file.text, file.mode) if file else None for name, file in self.files.items()}
        nearest = max(trees, key=lambda tree: sum(tree[name] == expected[name] for name in expected))
        for name in expected:
            findings.equal(f"{where}: {name}", expected[name], nearest[name])

    async def _retained(self, world: World, run: Run) -> list[Tree]:
        events = (await read_journal(world, self.slug)).select({"event": "cleanup_failure", "workspace": "$str"})
        named = [world.kogen.state_root / event["workspace"] for event in events]
        kept = [p for p in named if p.parent == world.kogen.state_root and p.name.startswith(f"{run.folder.name}-")]
        if not (kept := [path for path in kept if path.is_dir()]):
            raise NoEvidence("cleanup_failure events", "one that names a workspace which still exists", "none")
        return [{name: _on_disk(workspace / name) for name in self.files} for workspace in kept]

    async def _preserved(self, world: World, run: Run, record: dict[str, Any]) -> Tree:
        if isinstance(ref := record.get("ref"), str) and ref.startswith("refs/"):
            tree = await world.git.resolve(world.origin, f"{ref}^{{tree}}")
            if not tree or tree != record.get("tree"):
                raise NoEvidence(
                    f"{ref} in the origin", f"the recorded tree {record.get('tree')}", tree or "no such ref"
                )
            return await _from_git(world, tree, self.files)
        archive = record.get("archive")
        archive = {"path": archive, "manifest": f"{archive}.json"} if isinstance(archive, str) else archive
        if not (isinstance(archive, dict) and all(isinstance(archive.get(key), str) for key in ("path", "manifest"))):
            raise NoEvidence("a recovery record", "a ref or an archive", str(record))
        return _from_archive(run.folder / archive["path"], run.folder / archive["manifest"], self.files)


def _entry(text: str, mode: str | int) -> dict[str, str]:
    return {"text": text, "mode": str(mode)}


def _file_mode(permissions: int) -> str:
    return "100755" if permissions & stat.S_IXUSR else "100644"


def _on_disk(path: Path) -> dict[str, str] | None:
    if path.is_symlink():
        return _entry(os.readlink(path), "120000")
    return _entry(as_text(read_file(path)), _file_mode(path.stat().st_mode)) if is_present(path) else None


async def _from_git(world: World, tree: str, names: Iterable[str]) -> Tree:
    found: Tree = dict.fromkeys(names)
    for line in as_text(await world.git.read(world.origin, "ls-tree", "-r", "-z", tree)).split("\0"):
        about, _, name = line.partition("\t")
        if name in found:
            mode, _, blob = about.split()
            found[name] = _entry(as_text(await world.git.read(world.origin, "cat-file", "blob", blob)), mode)
    return found


def _from_archive(path: Path, manifest_path: Path, names: Iterable[str]) -> Tree:
    import tarfile

    data, manifest = read_file(path), read_json(manifest_path)
    if not isinstance(manifest, dict) or manifest.get("sha256") != sha256(data) or "files" not in manifest:
        raise NoEvidence(str(manifest_path), "the archive's sha256 and its files", "something else")
    found: Tree = dict.fromkeys(names)
    try:
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in archive:
                if (name := member.name.removeprefix("./")) not in found:
                    continue
                if member.issym():
                    found[name] = _entry(member.linkname, "120000")
                elif file := archive.extractfile(member):
                    found[name] = _entry(as_text(file.read(1 << 20)), _file_mode(member.mode))
    except (tarfile.TarError, EOFError, KeyError, OSError) as error:
        raise NoEvidence(str(path), "a tar archive", str(error)) from None
    return found
