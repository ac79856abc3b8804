"""The `prompt_cache_key` formula of Kogen v1.1. Later versions leave the formula free."""

from kogen_runner.checks.inspection import Inspection
from kogen_runner.checks.journal import read_journal
from kogen_runner.checks.requests import describe
from kogen_runner.checks.sequences import field
from kogen_runner.findings import NoEvidence
from kogen_runner.kogen.layout import DEFAULT_SLUG, sha256
from kogen_runner.values import Strict


class OfSlug(Strict):
    slug: str = DEFAULT_SLUG


async def check_prompt_cache_keys(wanted: bool | OfSlug, seen: Inspection) -> None:
    world, slug = seen.world, wanted.slug if isinstance(wanted, OfSlug) else DEFAULT_SLUG
    folder, journal = world.kogen.run(slug).folder, await read_journal(world, slug)
    stages = {event["stage"] for event in journal.events if isinstance(event.get("stage"), str)}
    keys = sorted(sha256(f"kogen:responses:v1\0{folder}\0{stage}".encode()) for stage in stages)
    if not world.fake.requests():
        raise NoEvidence("prompt_cache_keys", "a request", "none")
    for record in world.fake.requests():
        key = field(record, "body.prompt_cache_key")
        seen.findings.check(f"{describe(record)} prompt_cache_key", key in keys, keys, key, "one of")
