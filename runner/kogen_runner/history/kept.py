"""The end of an instance: its result gets a timeline and loses its tokens, and a kept world gets its records."""

import contextlib
from typing import Any

import msgspec
from msgspec.structs import replace

from kogen_fake.validation import convert
from kogen_runner.checks.requests import describe
from kogen_runner.checks.secrets import credentials
from kogen_runner.history.record import history_of, journal_pattern, write_history
from kogen_runner.history.timeline import timeline
from kogen_runner.results.model import InstanceResult, Unmatched
from kogen_runner.results.rewriting import redactor, rewritten
from kogen_runner.world.folders import write_file
from kogen_runner.world.settings import Settings
from kogen_runner.world.world import World

WORLD_FILE = "world.json"
WORLD_VERSION = 1
_SHOWN_REQUESTS = 3


class KeptWorld(msgspec.Struct, kw_only=True):
    """What a kept world says of its case, so that `inspect` can explain it and open it again."""

    version: int = WORLD_VERSION
    case: dict[str, Any]
    settings: Settings
    """Without `--env`, whose values may be secrets."""
    env_names: list[str]
    variables: dict[str, str]
    journals: str | None
    """The suite's own pattern for journals, from the case folder."""
    event_field: str
    is_kogen: bool
    result: InstanceResult


async def explained(result: InstanceResult, world: World, case: dict[str, Any]) -> InstanceResult:
    """The result as it may be published. A plain pass costs nothing here."""
    if result.status == "pass" and not result.workdir and not any(entry.message for entry in result.entries):
        return result
    redact = redactor(credentials(world), world.settings.env)
    if not result.workdir:
        return rewritten(result, redact)
    history, failed = await history_of(world), result.status in ("fail", "error")
    if failed and world.session:
        requests = world.session.requests()
        unmatched = [record for record in requests if "mismatch" in record][:_SHOWN_REQUESTS]
        result.unmatched = [convert({"request": describe(r), **r["mismatch"]}, Unmatched) for r in unmatched]
        result.no_request = bool(world.case.script) and not requests
    result = rewritten(result, redact)
    kept = KeptWorld(
        case=case,
        settings=replace(world.settings, env={}),
        env_names=list(world.settings.env),
        variables={name: value.encode(errors="replace").decode() for name, value in world.variables.items()},
        journals=await journal_pattern(world),
        event_field=history.event_field,
        is_kogen=world.suite.manifest.is_kogen,
        result=replace(result, conduct=None),
    )
    with contextlib.suppress(OSError):  # The implementation may have locked the folder; the verdict stands.
        if world.root.is_dir():
            write_history(history)
            write_file(world.root / WORLD_FILE, msgspec.json.format(msgspec.json.encode(kept)))
    return replace(result, timeline=timeline(history, redact)) if failed else result
