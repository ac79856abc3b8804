"""The approval commit on `refs/kogen/intents/<slug>` (§2.5.1)."""

from typing import NamedTuple

from kogen_control.cli.project import Project
from kogen_control.common import Failure, Json, compact, parse_object, sha256, text_of
from kogen_control.formats.intent import Intent, approval_hash, intent_path

FIELDS = {"target_branch": str, "base_sha": str, "protected_manifest": dict, "check_baseline": list}


class Approval(NamedTuple):
    commit: str
    record: Json  # approval.json
    intent: Intent
    test: bytes


def message(record: Json) -> str:
    return (
        "Kogen immutable approval package\n\n"
        f"Kogen-Approval: {record.get('slug')}\n"
        f"Kogen-Approved-By: {record.get('by')}\n"
        f"Kogen-Approved-Hash: {record.get('approval_sha256')}\n"
        f"Kogen-Approved-At: {record.get('at')}\n"
    )


def store_package(project: Project, record: Json, intent: bytes, test: bytes, ledger: Json) -> str:
    """Store the tree of an approval commit in the origin."""
    slug = record["slug"]
    files = {
        intent_path(slug): intent,
        f".kogen/intents/{slug}/approval.json": compact(record),
        project.adapter.source_path(slug): test,
    }
    if ledger:
        files[f".kogen/intents/{slug}/ledger.json"] = compact(ledger)
    return project.origin.store_tree(files)


def load(project: Project, slug: str, commit: str) -> Approval:
    """Read an approval, and refuse one whose trailers, record and bytes do not agree."""
    paths = [f".kogen/intents/{slug}/approval.json", intent_path(slug), project.adapter.source_path(slug)]
    raw, stored, intent, test = project.origin.objects([commit, *(f"{commit}:{path}" for path in paths)])
    record = parse_object(stored)
    if raw is None or record is None or intent is None or test is None:
        raise _invalid("a file of the approval package is missing or unreadable")
    well_formed = all(isinstance(record.get(key), kind) for key, kind in FIELDS.items())
    if record.get("schema") != 2 or record.get("slug") != slug or not well_formed:
        raise _invalid("approval.json does not follow schema 2")
    if text_of(raw).partition("\n\n")[2].strip() != message(record).strip():
        raise _invalid("the trailers differ from approval.json")
    if (record.get("approval_sha256"), record.get("intent_sha256")) != (approval_hash(intent, test), sha256(intent)):
        raise _invalid("the hashes do not match the committed bytes")
    try:
        return Approval(commit, record, Intent(intent), test)
    except Failure as failure:
        raise _invalid(failure.detail) from None


def _invalid(detail: str) -> Failure:
    return Failure("controller/approval_invalid", detail)


def broken_predicate(project: Project, intent: Intent, base: str) -> Json | None:
    """The first assumption or shared contract that `base` does not bear out (§3.2.8)."""
    files = project.origin.objects([f"{base}:{row['path']}" for row in intent.predicates])
    pairs = zip(intent.predicates, files, strict=True)
    return next((row for row, data in pairs if row["contains"] not in text_of(data or b"")), None)
