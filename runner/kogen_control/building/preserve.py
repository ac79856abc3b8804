"""Preserving a dead run's workspace (§3.10): as a create-only ref, or else as an archive with a manifest."""

import itertools
import os
from contextlib import suppress

from kogen_control.cli.project import Project
from kogen_control.common import Failure, Json, compact, digest, read, read_object, remove, scratch_dir, sha256, write
from kogen_control.custody.workspace import Workspace
from kogen_control.formats.journal import Run
from kogen_control.formats.manifest import content


def preserve(project: Project, run: Run, path: str) -> Json:
    """The record for `run.json`. The same contents give the same record, so a repeat adopts what is there."""
    base = (run.record.get("landing") or {}).get("expected_parent") or run.last("started").get("base_sha")
    record = {"workspace": path, "base": base, "tree": None, "ref": None, "archive": None, "verification": "unverified"}
    with suppress(Failure, OSError):
        return record | _snapshot(project, run, path, str(base))
    return record | {"archive": _archive(run, path)}


def _snapshot(project: Project, run: Run, path: str, base: str) -> Json:
    scratch = scratch_dir("recovery", run.slug)
    try:
        workspace = Workspace(path, project.origin, base, f"{scratch}/git")
        tree, first = workspace.tree(), f"refs/kogen/candidates/{run.id}/recovery-{os.path.basename(path)}"
        for ref in itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2))):
            published = project.origin.ref(ref)
            if published is None:
                commit = workspace.store_commit(tree, base, f"Unverified work recovered from Build {run.id}\n")
                workspace.push(commit, ref).checked()
            if published is None or project.origin.tree_of(published) == tree:
                break
        return {"tree": tree, "ref": ref}
    finally:
        remove(scratch)


def _archive(run: Run, path: str) -> str:
    import tarfile

    files = dict(sorted(_files(path)))
    archive = f"{run.dir}/recovery-{os.path.basename(path)}-{digest(files)[:12]}.tar"
    if (data := read(archive)) and (read_object(f"{archive}.json") or {}).get("sha256") == sha256(data):
        return archive
    with open(archive, "wb") as file:
        with tarfile.open(fileobj=file, mode="w") as tar:
            for name in files:
                tar.add(f"{path}/{name}", name, recursive=False)
        file.flush()
        os.fsync(file.fileno())
    write(f"{archive}.json", compact({"sha256": sha256(read(archive) or b""), "files": files}))
    return archive


def _files(root: str) -> list[tuple[str, Json]]:
    found = []
    for parent, folders, names in os.walk(root):
        if parent == root and ".git" in folders:
            folders.remove(".git")
        for path in (f"{parent}/{name}" for name in names + folders):
            if os.path.islink(path) or os.path.isfile(path):
                mode = "120000" if os.path.islink(path) else "100755" if os.stat(path).st_mode & 0o100 else "100644"
                found.append((os.path.relpath(path, root), {"mode": mode, "sha256": sha256(content(path) or b"")}))
    return found
