"""Assertions across several requests: what stays the same, and what only grows (§4.9)."""

import base64
from itertools import pairwise
from typing import Annotated, Any

import msgspec

from kogen_fake.matchers import MISSING, same
from kogen_runner.checks.inspection import Inspection
from kogen_runner.checks.journal import read_journal
from kogen_runner.checks.requests import Record, Selector, describe
from kogen_runner.findings import Findings, Note
from kogen_runner.kogen.layout import DEFAULT_SLUG
from kogen_runner.kogen.seams import ACCOUNT_ID
from kogen_runner.values import Base64, Strict
from kogen_runner.world.evidence import as_text
from kogen_runner.world.world import World


class Sequence(Strict):
    select: Annotated[list[Selector], msgspec.Meta(min_length=1)]
    label: str = ""
    slug: str = DEFAULT_SLUG
    byte_prefix: bool = False
    strip_suffix_b64: Base64 | None = None
    next_byte: str = ","
    input_prefix: bool = False
    stable_body_fields: list[str] = []
    same_headers: list[str] = []
    distinct_headers: list[str] = []
    same_cache_key: bool = False
    session_header_matches_cache_key: bool = False
    same_thread_id: bool = False
    safe_ids: bool = False
    journal_identity: bool = False

    def __post_init__(self) -> None:
        if len(self.select) < 2 and (self.byte_prefix or self.input_prefix or self.stable_body_fields):
            raise ValueError("comparing requests takes two or more selectors")


def field(value: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
    return value


async def check_sequences(sequences: list[Sequence], seen: Inspection) -> None:
    findings = seen.findings
    for wanted in sequences:
        with findings.needing_evidence():
            records = [selector.one(seen.world) for selector in wanted.select]
            label = f"{wanted.label}: " if wanted.label else ""
            for before, after in pairwise(records):
                where = f"{label}{describe(after)} after request {before['index'] + 1}:"
                if wanted.byte_prefix:
                    _check_byte_prefix(where, wanted, before, after, findings)
                if wanted.input_prefix:
                    check_input_grows(where, before, after, findings)
                check_stable(where, wanted.stable_body_fields, before, after, findings)
            await _check_identity(label, wanted, records, seen.world, findings)


def _check_byte_prefix(where: str, wanted: Sequence, before: Record, after: Record, findings: Findings) -> None:
    old, new = (base64.b64decode(record["body_raw_b64"]) for record in (before, after))
    suffix = wanted.strip_suffix_b64.data if wanted.strip_suffix_b64 else b"]}"
    if findings.text(f"{where} the end of the earlier body", as_text(suffix), as_text(old[len(old) - len(suffix) :])):
        prefix = old.removesuffix(suffix) + wanted.next_byte.encode()
        findings.text(f"{where} the start of the body", as_text(prefix), as_text(new[: len(prefix)]))


def check_input_grows(where: str, before: Record, after: Record, findings: Findings) -> None:
    old, new = field(before, "body.input"), field(after, "body.input")
    if not (isinstance(old, list) and isinstance(new, list)):
        findings.fail(f"{where} input", "a list in both", "something else")
    elif len(new) <= len(old):
        findings.fail(f"{where} input", f"more than {len(old)} items", str(len(new)))
    else:
        changed = next((i for i, item in enumerate(old) if not same(item, new[i])), None)
        findings.check(f"{where} input[{changed or 0}]", changed is None, old and old[changed or 0], new[changed or 0])


def check_stable(where: str, fields: list[str], before: Record, after: Record, findings: Findings) -> None:
    for name in fields:
        findings.equal(f"{where} {name}", field(before["body"], name), field(after["body"], name))


def check_ids(where: str, ids: list[Any], findings: Findings, distinct: bool = False) -> None:
    """Each is a non-empty string, and they are all the same or all different."""
    present = all(isinstance(value, str) and value for value in ids)
    holds = present and len(set(ids)) == (len(ids) if distinct else 1)
    wanted = Note("a different one in each request" if distinct else "the same one in each request")
    findings.check(where, holds, wanted, [None if value is MISSING else value for value in ids])


async def _check_identity(
    label: str, wanted: Sequence, records: list[Record], world: World, findings: Findings
) -> None:
    keys = [field(record, "body.prompt_cache_key") for record in records]
    threads = [field(record, "headers.thread-id") for record in records]
    if wanted.same_cache_key:
        check_ids(f"{label}prompt_cache_key", keys, findings)
    same_headers = [*wanted.same_headers, *(["thread-id"] if wanted.same_thread_id else [])]
    for names, distinct in ((same_headers, False), (wanted.distinct_headers, True)):
        for name in names:
            check_ids(f"{label}{name}", [record["headers"].get(name.lower()) for record in records], findings, distinct)
    journal = await read_journal(world, wanted.slug) if wanted.journal_identity else None
    for record, key, thread in zip(records, keys, threads, strict=True):
        where = f"{label}{describe(record)}"
        if wanted.session_header_matches_cache_key:
            check_ids(f"{where} prompt_cache_key and session-id", [key, field(record, "headers.session-id")], findings)
        if wanted.safe_ids:
            token = record["headers"].get("authorization", "").removeprefix("Bearer ")
            private = [text for text in (str(world.checkout), str(world.folders["home"]), ACCOUNT_ID, token) if text]
            for name, value in (("prompt_cache_key", key), ("thread-id", thread)):
                safe = isinstance(value, str) and value and not any(text in value for text in private)
                findings.check(f"{where} {name}", safe, Note("an id with no path, account or token in it"), value)
        if journal:
            identity = {"cache_key": key, "thread_id": thread, "conversation_id": thread}
            stages = [{name: event.get(name) for name in identity} for event in journal.select("model_stage")]
            shown = {name: None if value is MISSING else value for name, value in identity.items()}
            findings.check(f"{where}: model_stage events", key and identity in stages, shown, stages, "to contain")
