"""What shaping leaves for approval (§2.4.5). Each file names the approval hash that it is about."""

from kogen_control.cli.project import Project
from kogen_control.common import Json, compact, read_object, remove, write

NAMES = ("shape-warnings", "ledger", "witness")
FEASIBILITY = {"PROVEN": "PROVEN", "PROVEN_WITH_CONCERNS": "PROVEN with concerns"}


def _path(project: Project, slug: str, name: str) -> str:
    if name == "witness":
        return f"{project.state_root}/witness/{slug}.json"
    return f"{project.checkout}/.kogen/intents/{slug}/{name}.json"


def save(project: Project, slug: str, name: str, approval_sha256: str, **fields: object) -> None:
    write(_path(project, slug, name), compact({"approval_sha256": approval_sha256, **fields}))


def load(project: Project, slug: str, name: str, approval_sha256: str) -> Json:
    """Empty if the file is missing or is about other bytes."""
    found = read_object(_path(project, slug, name)) or {}
    return found if found.get("approval_sha256") == approval_sha256 else {}


def clear(project: Project, slug: str) -> None:
    for name in NAMES:
        remove(_path(project, slug, name))


def warning(code: str, message: str, item_ids: list[str] | None = None) -> Json:
    return {"code": code, "item_ids": item_ids or [], "message": message}


def warning_lines(warnings: list[Json]) -> list[str]:
    """The `Warnings` block of §1.7.1 and §1.7.2."""
    rows = [f"  - {row['code']}: {', '.join(row['item_ids']) or '-'} — {row['message']}" for row in warnings]
    return ["Warnings", *(row.replace("\n", " ") for row in rows)] if rows else []


def feasibility_line(project: Project, witness: Json | None) -> str:
    """§3.2.7."""
    if not project.config.witness:
        return "Feasibility: not checked"
    return f"Feasibility: {FEASIBILITY[witness['verdict']] if witness else 'UNPROVEN'}"
