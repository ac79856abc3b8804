"""The JSON Schemas of a case and of a script, from the structs that validate them."""

from typing import Any

import msgspec

import kogen_fake
from kogen_runner.checks.output import Expectation
from kogen_runner.checks.table import Assertions
from kogen_runner.steps.conditions import Condition
from kogen_runner.steps.table import STEPS
from kogen_runner.suite.case import Case
from kogen_runner.suite.includes import ScriptInclude, StepsInclude

Schema = dict[str, Any]

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_FROM_A_ROW = {"type": "string", "pattern": r"^\{\*?(row|with)\.[^{}\s]+\}$"}
_NESTED = [Assertions, Condition, Expectation]


def _components(*roots: Any) -> tuple[dict[Any, Schema], dict[str, Schema]]:
    """The reference to each root, and the definitions. Two passes, since the first settles the names."""
    references: dict[Any, Schema] = {}

    def schema_of_checked(kind: Any) -> Schema:
        schema = references.get(kind.shape) if kind in _NESTED else msgspec.json.schema(kind.shape)
        return dict(schema or {"title": "matcher"})

    for _ in range(2):
        found, definitions = msgspec.json.schema_components(roots, schema_hook=schema_of_checked)
        references = dict(zip(roots, found, strict=True))
    return references, definitions


def exact_case_schema() -> Schema:
    """An instance, in which no row's value is still to come."""
    includes, fake = (ScriptInclude, StepsInclude), (kogen_fake.Step, kogen_fake.Settings)
    to, definitions = _components(Case, *fake, *includes, *STEPS.values(), *(kind.shape for kind in _NESTED))
    script = {"type": "array", "items": {"anyOf": [to[kogen_fake.Step], to[ScriptInclude]]}}
    steps = {"type": "array", "items": {"anyOf": [to[kind] for kind in (*STEPS.values(), StepsInclude)]}}
    definitions["Case"]["properties"] |= {"steps": steps, "script": script, "fake_config": to[kogen_fake.Settings]}
    definitions["FakeChange"]["properties"] |= {"script": script, "append": script, "config": to[kogen_fake.Settings]}
    return _DIALECT | to[Case] | {"$defs": definitions}


def _or_from_a_row(schema: Schema) -> Schema:
    return {"anyOf": [_loosened(schema), {"$ref": "#/$defs/FromARow"}]}


def _loosened(schema: Schema) -> Schema:
    inner: Schema = {
        k: _or_from_a_row(schema[k]) for k in ("items", "additionalProperties") if isinstance(schema.get(k), dict)
    }
    if "anyOf" in schema:
        inner["anyOf"] = [_loosened(option) for option in schema["anyOf"]]
    if "properties" in schema:
        inner["properties"] = {key: _or_from_a_row(value) for key, value in schema["properties"].items()}
    return schema | inner


def case_schema() -> Schema:
    """A case file. It is validated after its row is substituted, so a row's value may stand anywhere."""
    schema = exact_case_schema()
    return schema | {"$defs": {k: _loosened(v) for k, v in schema["$defs"].items()} | {"FromARow": _FROM_A_ROW}}


def script_schema() -> Schema:
    return _DIALECT | msgspec.json.schema(list[kogen_fake.Step])
