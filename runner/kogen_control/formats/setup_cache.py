"""Running `setup`, and the cache of its outputs (§2.9)."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from kogen_control.cli.project import Project
from kogen_control.common import Failure, compact, digest, listing, new_id, now_ms, read_object, remove, since_ms, write
from kogen_control.custody.environment import lasting, which
from kogen_control.custody.git import Repo
from kogen_control.custody.site import Site

ENTRIES_KEPT = 3
TAIL_LINES = 20


class Prepared(NamedTuple):
    key: str
    reused: bool
    wall_ms: int


def program_identity(program: str, env: dict[str, str]) -> str | None:
    """Stands for a tool's version: where it is, its size and its age. None if it is not there."""
    if "/" in program and not os.path.isabs(program):
        return "in the tree"
    path = which(program, env)
    return path and f"{os.path.realpath(path)} {os.path.getsize(path)} {os.path.getmtime(path)}"


def setup_key(project: Project, repo: Repo, tree: str, env: dict[str, str]) -> str:
    config = project.config
    inputs = repo.run("ls-tree", "-r", "-z", tree, "--", *config.setup_inputs).fields() if config.setup_inputs else None
    return digest(
        {
            "v": 2,
            "base_tree": "" if config.setup_inputs else tree,
            "setup": project.adapter.setup,
            "setup_outputs": config.setup_outputs,
            "child_env": lasting(env),
            "os": os.uname().sysname,
            "arch": os.uname().machine,
            "elixir": program_identity("elixir", env),
            "otp": program_identity("erl", env),
            "inputs": inputs,
        }
    )


def prepare(site: Site, key: str) -> Prepared:
    """Give a folder its setup products: from the cache, or by running `setup`."""
    project = site.project
    outputs, commands = project.config.setup_outputs, project.adapter.setup
    entry = f"{project.state_root}/setup-cache/{key}"
    if commands and outputs and (complete := read_object(f"{entry}/complete")) and complete.get("key") == key:
        with suppress(OSError):  # an entry that is evicted meanwhile is a miss
            _copy(outputs, f"{entry}/outputs", site.folder)
            write(f"{entry}/complete", compact(complete | {"last_used_ms": now_ms()}))
            return Prepared(key, True, complete["setup_wall_ms"])
    if not (commands and outputs):
        _copy(outputs or list(project.adapter.seed_dirs), project.checkout, site.folder)

    started = time.monotonic()
    for spec in commands:
        result = site.run_spec("setup", spec)
        if result.exit_status != 0:
            status = "null" if result.exit_status is None else result.exit_status
            headline = f"Setup {spec.name} failed (status={status}, timed_out={str(result.timed_out).lower()})."
            raise Failure("environment/setup_failed", "\n".join([headline, *result.tail(TAIL_LINES)]))
    prepared = Prepared(key, False, since_ms(started))
    if commands and outputs:
        _publish(site, entry, prepared)
    return prepared


def _publish(site: Site, entry: str, prepared: Prepared) -> None:
    outputs, cache = site.project.config.setup_outputs, os.path.dirname(entry)
    draft = f"{cache}/.{new_id()}"
    with suppress(OSError):  # another process was first, or the cache is not writable
        _copy(outputs, site.folder, f"{draft}/outputs")
        complete = {"v": 2, "key": prepared.key, "setup_wall_ms": prepared.wall_ms, "outputs": outputs}
        write(f"{draft}/complete", compact(complete | {"last_used_ms": now_ms()}))
        os.rename(draft, entry)
    remove(draft)

    def last_used(name: str) -> int:
        return int((read_object(f"{cache}/{name}/complete") or {}).get("last_used_ms", 0))

    entries = sorted((name for name in listing(cache) if not name.startswith(".")), key=last_used)
    for name in entries[:-ENTRIES_KEPT]:
        remove(f"{cache}/{name}")


def _copy(paths: list[str], source: str, target: str) -> None:
    """Plain copies, never hard links (§5.4). Files that the target has already are left alone."""
    for path in paths:
        old, new = f"{source}/{path}", f"{target}/{path}"
        if os.path.isdir(old) and not os.path.islink(old):
            os.makedirs(new, exist_ok=True)
            _copy(os.listdir(old), old, new)
        elif (os.path.islink(old) or os.path.isfile(old)) and not os.path.lexists(new):
            os.makedirs(os.path.dirname(new), exist_ok=True)
            _copy_file(old, new)


def _copy_file(old: str, new: str) -> None:
    """With its mode and its time, which build tools compare."""
    if os.path.islink(old):
        os.symlink(os.readlink(old), new)
        return
    info = os.stat(old)
    with open(old, "rb") as file:
        write(new, file.read(), info.st_mode & 0o777)
    os.utime(new, ns=(info.st_atime_ns, info.st_mtime_ns))
