"""`~/.kogen/accounts.yaml` (§2.7), and the provider and account that it selects (§4.10.1)."""

import os
from collections.abc import Iterator
from typing import Any

from kogen_control.cli.grammar import PROVIDERS
from kogen_control.common import Failure, Json, bytes_of, kogen_home, read, write
from kogen_control.formats import schema, yaml

HEADER = "# Kogen accounts on this machine, written by kogen provider use."
ROW_KEYS = {"chatgpt": "account", "grok": "account", "selection": "provider"}


def _section(key: str) -> schema.Rule:
    choice = schema.LABEL if key == "account" else schema.one_of(*PROVIDERS)
    row = schema.fields({"path": schema.TEXT, key: choice}, ("path", key))

    def rows(value: Any, place: str) -> Iterator[str]:
        for entry in value if isinstance(value, list) else [None]:
            yield from row(entry, place)

    return schema.fields({"default": choice, "projects": rows})


def load() -> Json:
    path = f"{kogen_home()}/accounts.yaml"
    data = read(path)
    if data is None:
        return {}
    invalid = Failure("environment/invalid_accounts_file", f"{path} is not valid; fix or delete it")
    try:
        choices: Json = yaml.load(data)
    except yaml.YamlError:
        raise invalid from None
    if any(schema.fields({name: _section(key) for name, key in ROW_KEYS.items()})(choices, "accounts")):
        raise invalid
    return choices


def _project_choice(choices: Json, section: str, checkout: str | None) -> str | None:
    rows = choices.get(section, {}).get("projects", [])
    return next((row[ROW_KEYS[section]] for row in rows if row["path"] == checkout), None)


def provider_for(choices: Json, checkout: str | None) -> str:
    if (forced := os.environ.get("KOGEN_BENCH_PROVIDER", "")) in PROVIDERS:
        return forced
    default: str = choices.get("selection", {}).get("default", "chatgpt")
    return _project_choice(choices, "selection", checkout) or default


def account_for(choices: Json, provider: str, checkout: str, committed: str | None) -> str:
    label: str = (
        os.environ.get("KOGEN_BENCH_ACCOUNT")
        or _project_choice(choices, provider, checkout)
        or (committed if provider == "chatgpt" else None)
        or choices.get(provider, {}).get("default", "default")
    )
    check_label(provider, label)
    return label


def check_label(provider: str, label: str) -> None:
    if not schema.is_label(label):
        raise Failure("provider/login", f"Invalid {'Grok' if provider == 'grok' else 'ChatGPT'} account label.")


def choose(choices: Json, provider: str, label: str, checkout: str | None) -> None:
    """Record a choice for one checkout, or as the machine's default."""
    lines = [HEADER]
    for name, key in ROW_KEYS.items():
        default = choices.get(name, {}).get("default")
        rows = {row["path"]: row[key] for row in choices.get(name, {}).get("projects", [])}
        if chosen := {provider: label, "selection": provider}.get(name):
            if checkout:
                rows[checkout] = chosen
            else:
                default = chosen
        body = [f"  default: {default}"] if default else []
        if paths := sorted(filter(os.path.isdir, rows)):
            body.append("  projects:")
            for path in paths:
                body += [f'    - path: "{_escaped(path)}"', f"      {key}: {rows[path]}"]
        if body:
            lines += [f"{name}:", *body]
    write(f"{kogen_home()}/accounts.yaml", bytes_of("\n".join(lines) + "\n"), 0o600)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\t", "\\t")
