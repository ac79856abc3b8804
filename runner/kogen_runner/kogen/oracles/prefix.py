"""A reusable static prefix, and an input that only grows (§4.9.2)."""

from itertools import pairwise
from typing import Annotated, Any

import msgspec
import orjson

import kogen_fake
from kogen_runner.checks.requests import Selector, describe
from kogen_runner.checks.sequences import check_ids, check_input_grows, check_stable, field
from kogen_runner.checks.text import check_contains
from kogen_runner.findings import Findings, Note
from kogen_runner.kogen.projections import TOOLS
from kogen_runner.values import Strict
from kogen_runner.world.world import World

_STABLE = [
    "instructions",
    "tools",
    "model",
    "reasoning",
    "store",
    "stream",
    "include",
    "prompt_cache_key",
    "tool_choice",
]
_SCHEMAS = {"$len": len(TOOLS), "$contains": [{"name": name, "parameters": "$obj"} for name in TOOLS]}


class Prefix(Strict, tag_field="kind", tag="prefix"):
    select: Annotated[list[Selector], msgspec.Meta(min_length=2)]
    cross_session: bool = False
    forbidden: list[str] = []

    async def check(self, world: World, findings: Findings) -> None:
        records = [selector.one(world, only=True) for selector in self.select]
        first_lead, first_schemas = self._lead(records[0]["body"]), _schemas(records[0]["body"])
        for record in records:
            where, lead, schemas = describe(record), self._lead(record["body"]), _schemas(record["body"])
            text = lead if isinstance(lead, str) else kogen_fake.item_texts([lead])
            findings.check(f"{where} static prefix", text.strip(), Note("shared instructions"), lead)
            findings.equal(f"{where} shared instructions", first_lead, lead)
            findings.equal(f"{where} tool schemas", first_schemas, schemas)
            findings.match(f"{where} tool schemas", _SCHEMAS, schemas)
            everything = f"{text}\n{orjson.dumps([lead, schemas]).decode()}"
            check_contains(f"{where} static prefix", self.forbidden, everything, findings, wanted=False)
            findings.match(where, {"store": False, "previous_response_id": "$absent"}, record["body"])
        check_ids("thread-id", [field(r, "headers.thread-id") for r in records], findings, distinct=self.cross_session)
        if not self.cross_session:
            for before, after in pairwise(records):
                where = f"{describe(after)} after request {before['index'] + 1}:"
                check_input_grows(where, before, after, findings)
                check_stable(where, _STABLE, before, after, findings)

    def _lead(self, body: Any) -> Any:
        items = kogen_fake.input_items(body)
        if items and field(items[0], "role") in ("developer", "system"):
            return items[0]
        text = instructions if isinstance(instructions := field(body, "instructions"), str) else ""
        return text.partition("\n\n")[0] if self.cross_session else text


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _schemas(body: Any) -> list[Any]:
    holders = [body, *(item for item in _listed(field(body, "input")) if field(item, "type") == "additional_tools")]
    return [schema for holder in holders for schema in _listed(field(holder, "tools"))]
