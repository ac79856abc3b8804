"""Assertions on what reached the fake."""

import base64
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

import kogen_fake
from kogen_fake import matchers
from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.checks.encoding import encoding_of
from kogen_runner.checks.inspection import Inspection
from kogen_runner.checks.text import Golden, check_contains, check_golden, check_regexes
from kogen_runner.findings import NoEvidence
from kogen_runner.values import Checked, Matcher, OneOrMany, Regexes, Strict
from kogen_runner.world.world import World

Record = dict[str, Any]

_KOGEN_ROLES = ["auditor", "builder", "planner", "requirement_auditor", "shaper", "test_auditor"]
_OAUTH_KINDS = ["authorize", "device", "device-token", "discovery", "jwks", "revoke", "userinfo"]


class Selector(Strict):
    """Equality on a request record's fields. `nth` picks among those that are equal."""

    step: str | UnsetType | None = UNSET
    role: str | UnsetType = UNSET
    turn: int | UnsetType | None = UNSET
    fresh: bool | UnsetType = UNSET
    index: int | UnsetType = UNSET
    tools: list[str] | UnsetType = UNSET
    headers: dict[str, str] | UnsetType = UNSET
    body: Any = UNSET
    fixture_usage: Any = UNSET
    nth: int | UnsetType = UNSET

    def all(self, world: World) -> list[Record]:
        wanted = msgspec.to_builtins(msgspec.structs.replace(self, nth=UNSET, role=UNSET))
        records = of_role(world, "*" if self.role is UNSET else self.role)
        return [r for r in records if all(matchers.same(value, r.get(key)) for key, value in wanted.items())]

    def one(self, world: World, only: bool = False) -> Record:
        """With `only`, several equal requests are too many, unless `nth` picks one."""
        records, nth = self.all(world), self.nth or 0
        if not -len(records) <= nth < len(records) or (only and self.nth is UNSET and len(records) > 1):
            everything = ", ".join(map(describe, world.fake.requests()[:12])) or "no request at all"
            saw = f"{len(records)} such, among: {everything}"
            raise NoEvidence("requests", f"one with {msgspec.json.encode(self).decode()}", saw)
        return records[nth]


class RequestCheck(Strict):
    select: Selector = msgspec.field(default_factory=Selector)
    match: Matcher | UnsetType = UNSET
    encoding: Matcher | UnsetType = UNSET
    system_prompt_contains: OneOrMany | None = None
    system_prompt_regex: Regexes | None = None
    input_contains: OneOrMany | None = None
    input_not_contains: OneOrMany | None = None
    input_regex: Regexes | None = None
    first_user_text: Golden | None = None
    first_user_regex: Regexes | None = None


class RequestCount(Checked):
    """A matcher on the number of all requests, or one for each role."""

    def __init__(self, raw: Any) -> None:
        by_role = isinstance(raw, dict) and not any(key.startswith("$") for key in raw)
        self.raw = {role: Matcher(count).raw for role, count in (raw if by_role else {"*": raw}).items()}


def describe(record: Record) -> str:
    return f"request {record['index'] + 1} ({record['role']}, turn {record['turn'] or 'unknown'})"


def of_role(world: World, role: str) -> list[Record]:
    """`*` is any role, and `auditor` is either auditor. A misspelt role would count no requests, so it is refused."""
    markers = world.suite.manifest.role_markers
    known = ["*", "unknown", *(_KOGEN_ROLES if markers is None else markers)]
    if role not in known:
        raise InvalidInput("role", f'unknown role "{role}"{suggest(role, known)}')
    either = markers is None and role == "auditor"
    return [r for r in world.fake.requests() if role in ("*", r["role"]) or (either and r["role"].endswith("_auditor"))]


async def check_requests(checks: list[RequestCheck], seen: Inspection) -> None:
    findings = seen.findings
    for check in checks:
        with findings.needing_evidence():
            record = check.select.one(seen.world)
            where, items = describe(record), kogen_fake.input_items(record["body"])
            if check.match is not UNSET:
                findings.match(where, check.match.raw, record)
            if check.encoding is not UNSET:
                raw = base64.b64decode(record["body_raw_b64"])
                findings.match(f"{where} encoding", check.encoding.raw, encoding_of(raw, where))
            if check.input_not_contains and not items:
                raise NoEvidence(where, "an input to search", "none")
            prompt, texts = kogen_fake.system_prompt(record["body"]), kogen_fake.item_texts(items)
            check_contains(f"{where} system prompt", check.system_prompt_contains, prompt, findings)
            check_regexes(f"{where} system prompt", check.system_prompt_regex, prompt, findings)
            check_contains(f"{where} input", check.input_contains, texts, findings)
            check_contains(f"{where} input", check.input_not_contains, texts, findings, wanted=False)
            check_regexes(f"{where} input", check.input_regex, texts, findings)
            if check.first_user_text is not None or check.first_user_regex:
                users = [item for item in items if isinstance(item, dict) and item.get("role") == "user"]
                if not users:
                    raise NoEvidence(where, "a user message", "none")
                first = kogen_fake.item_texts(users[:1])
                check_golden(f"{where} first user message", check.first_user_text, first, seen.world, findings)
                check_regexes(f"{where} first user message", check.first_user_regex, first, findings)


async def check_count(wanted: RequestCount, seen: Inspection) -> None:
    for role, count in wanted.raw.items():
        where = "the number of requests" if role == "*" else f"the number of {role} requests"
        seen.findings.match(where, count, len(of_role(seen.world, role)))


async def check_remaining(ids: list[str], seen: Inspection) -> None:
    seen.findings.equal("unserved script steps", ids, seen.world.fake.remaining())


async def check_oauth(matcher: Matcher, seen: Inspection) -> None:
    seen.findings.match("OAuth requests", matcher.raw, seen.world.fake.oauth_requests())


async def check_oauth_count(wanted: dict[str, Matcher], seen: Inspection) -> None:
    kinds = [record["kind"] for record in seen.world.fake.oauth_requests()]
    for kind, count in wanted.items():
        if kind not in _OAUTH_KINDS and not kind.startswith("token:"):
            known = [*_OAUTH_KINDS, "token:authorization_code", "token:refresh_token"]
            raise InvalidInput("fake_oauth_count", f'unknown kind "{kind}"{suggest(kind, known)}')
        seen.findings.match(f"the number of OAuth {kind} requests", count.raw, kinds.count(kind))
