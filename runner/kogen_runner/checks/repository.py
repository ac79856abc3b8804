"""Assertions on the origin and the checkout."""

import hashlib
import os
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from kogen_fake.matchers import MISSING
from kogen_runner.checks.inspection import Inspection
from kogen_runner.checks.output import Expect, check_probe
from kogen_runner.findings import NoEvidence, Note
from kogen_runner.values import Folder, Matcher
from kogen_runner.world.evidence import as_text, parse_json, read_file
from kogen_runner.world.world import World


class GitCheck(Expect, kw_only=True):
    args: list[str]
    in_: Folder = msgspec.field(name="in", default="origin")
    json: Matcher | UnsetType = UNSET


async def check_git(checks: list[GitCheck], seen: Inspection) -> None:
    for check in checks:
        where = f"git {' '.join(check.args)}: "
        with seen.findings.needing_evidence():
            process = await seen.world.git.run(seen.world.folders[check.in_], *check.args)
            if check_probe(check, process, seen.world, seen.findings, where) and check.json is not UNSET:
                seen.findings.match(f"{where}stdout", check.json.raw, parse_json(process.stdout, f"{where}stdout"))


async def check_refs(wanted: dict[str, Matcher], seen: Inspection) -> None:
    refs, world = await seen.refs(), seen.world
    for name, matcher in wanted.items():
        full_name = name.startswith("refs/") and not set(name) & set("~^:@")
        value = refs.get(name) if full_name else await world.git.resolve(world.folders[seen.refs_in], name)
        if isinstance(matcher.raw, bool):
            expected = Note("it to exist" if matcher.raw else "no such ref")
            seen.findings.check(name, bool(value) == matcher.raw, expected, value or Note("no such ref"))
        else:
            seen.findings.match(name, matcher.raw, value or MISSING)


async def check_ref_count(wanted: dict[str, Matcher], seen: Inspection) -> None:
    refs = await seen.refs()
    for prefix, count in wanted.items():
        seen.findings.match(f"the number of refs under {prefix}", count.raw, sum(r.startswith(prefix) for r in refs))


async def _status(world: World) -> list[str]:
    listing = await world.git.read(
        world.checkout, "status", "--porcelain", "--untracked-files=all", "--no-renames", "-z"
    )
    return [entry for entry in as_text(listing).split("\0") if entry]


async def check_clean(wanted: bool, seen: Inspection) -> None:
    changes = await _status(seen.world)
    seen.findings.check("the checkout", (not changes) == wanted, Note("no changes" if wanted else "changes"), changes)


def _content(world: World, name: str) -> str:
    path = world.path(name)
    if path.is_symlink():
        return f"a link to {os.readlink(path)}"
    return f"{path.stat().st_mode:o} {hashlib.sha256(read_file(path)).hexdigest()}" if path.is_file() else "no file"


async def snapshot(world: World) -> dict[str, Any]:
    """HEAD, the status, the index, and the bytes of every dirty or untracked file."""
    status = await _status(world)
    return {
        "HEAD": as_text(await world.git.read(world.checkout, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")),
        "status": "".join(f"{entry}\n" for entry in status),
        "index": as_text(await world.git.read(world.checkout, "ls-files", "--stage", "-v")),
        "dirty files": "".join(f"{entry[3:]}: {_content(world, entry[3:])}\n" for entry in status),
    }


async def check_unchanged(name: str, seen: Inspection) -> None:
    if name not in seen.world.snapshots:
        raise NoEvidence("checkout_unchanged", f'a snapshot "{name}" from an earlier step', "none")
    for part, now in (await snapshot(seen.world)).items():
        seen.findings.text(f"the checkout's {part}", seen.world.snapshots[name][part], now)
