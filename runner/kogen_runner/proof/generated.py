"""The files of a checkout that are made from the case schema. `scripts/generate` writes them."""

import json
from collections.abc import Iterator
from pathlib import Path

from kogen_runner.proof.json_schemas import Schema, case_schema, exact_case_schema, script_schema

_HEADING = """# Case keys

Every key that a case may hold, with its type and default. Any other key is an error.
[The case format](case-format.md) says what they mean; [the fake's reference](fake-reference.md) covers scripts.
`scripts/generate` makes this page from the schema.
"""


def _title(name: str) -> str:
    """msgspec puts the module before a name that two types share."""
    return ("Script" if name.startswith("kogen_fake") else "") + name.rpartition(".")[2]


def _type(schema: Schema, reached: list[str]) -> str:
    if "$ref" in schema:
        if (name := schema["$ref"].rpartition("/")[2]) not in reached:
            reached.append(name)
        return f"[{_title(name)}](#{_title(name).lower()})"
    if "anyOf" in schema:
        return ", ".join(_type(option, reached) for option in schema["anyOf"] if option != {"type": "null"})
    if "enum" in schema:
        return " ".join(f"`{value}`" for value in schema["enum"])
    for key, word in (("items", "list"), ("additionalProperties", "map")):
        if isinstance(schema.get(key), dict):
            return f"{word} of ({inner})" if ", " in (inner := _type(schema[key], reached)) else f"{word} of {inner}"
    return str(schema.get("type") or schema.get("title") or "any")


def _key_lists() -> Iterator[str]:
    definitions, reached = exact_case_schema()["$defs"], ["Case"]
    for name in reached:  # It grows as types refer to others.
        yield f"\n## {_title(name)}\n\n| Key | Type | Default |\n|---|---|---|\n"
        for key, schema in definitions[name]["properties"].items():
            default = f"`{json.dumps(schema['default'])}`" if schema.get("default") not in (None, "", [], {}) else ""
            default = "required" if key in definitions[name]["required"] else default
            yield f"| `{key}` | {_type(schema, reached)} | {default} |\n"


def files() -> dict[str, str]:
    schemas = {"case": case_schema(), "script": script_schema()}
    texts = {f"cases/schemas/{name}.schema.json": f"{json.dumps(schema)}\n" for name, schema in schemas.items()}
    return texts | {"docs/case-keys.md": _HEADING + "".join(_key_lists())}


if __name__ == "__main__":
    for path, text in files().items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")
