"""`intent approve`: the card (§1.7.2), the approval checks (§3.3) and the approval commit (§2.5.1)."""

import os
import time
from contextlib import suppress

from kogen_control.building import checks
from kogen_control.cli.project import Project
from kogen_control.common import Failure, Json, compact, digest, read, read_object, say, scratch_dir, sha256, write
from kogen_control.custody.environment import lasting
from kogen_control.custody.site import Site, project_env
from kogen_control.custody.workspace import Workspace
from kogen_control.formats import approval, artefacts, lint
from kogen_control.formats.intent import Intent, approval_hash, intent_path
from kogen_control.formats.manifest import protected_manifest
from kogen_control.formats.setup_cache import prepare, program_identity, setup_key

NEEDS_DECISION = 5
BASE_RED_ROWS = 5


def approve(project: Project, slug: str, prefix: str, by: str) -> int:
    data, test = read_sources(project, slug)
    hashed = matching_hash(slug, data, test, prefix)
    project.config.require()
    intent = Intent(data)
    if errors := list(lint.errors(intent, slug)):
        raise Failure("intent/lint", "\n".join(["the Intent needs changes", *map(str, errors)]), 1)
    identity = project.identity()
    if not by.strip() or len(by.splitlines()) > 1 or by.endswith(("\n", "\r")):
        if identity is None:
            raise Failure("intent/approval_identity_unavailable", "configure git user.name and user.email")
        by = identity.rsplit(" ", 2)[0]
    witness = artefacts.load(project, slug, "witness", hashed).get("witness") if project.config.witness else None
    if prefix and project.config.witness and not witness:
        raise Failure("intent/unproven", f"no green witness proves {slug}; shape it again", 1)
    manifest = protected_manifest(project, slug, intent, test)
    if broken := approval.broken_predicate(project, intent, project.base_sha):
        raise Failure("intent/assumption_unmet", f"{broken['name']} does not hold in {broken['path']} on the base", 1)

    baseline = approval_checks(project, slug, test)
    warnings = artefacts.load(project, slug, "shape-warnings", hashed).get("warnings", [])
    styles = (finding.warning() for finding in lint.style(intent, project.adapter.lints_references))
    warnings += [warning for warning in styles if warning not in warnings]
    notes = artefacts.warning_lines(warnings) + base_red_lines(baseline)
    if not prefix:
        say(*card(project, slug, intent, hashed, by, witness, notes))
        return NEEDS_DECISION

    record = {
        "schema": 2,
        "slug": slug,
        "approval_sha256": hashed,
        "intent_sha256": sha256(data),
        "target_branch": project.base,
        "base_sha": project.base_sha,
        "domains": intent.domains,
        "acceptance_paths": [project.adapter.source_path(slug)],
        "protected_manifest": manifest,
        "check_baseline": baseline,
        "witness": witness,
        "by": by,
        "at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    }
    tree = approval.store_package(project, record, data, test, artefacts.load(project, slug, "ledger", hashed))
    commit = publish(project, record, tree, prefix, identity)
    say(
        *notes,
        f"approved {slug} {hashed[:8]} (approval {commit[:8]}); it is queued",
        "Next: kogen queue start (does nothing if the queue is already running)",
    )
    return 0


def read_sources(project: Project, slug: str) -> tuple[bytes, bytes]:
    data = read(f"{project.checkout}/{intent_path(slug)}")
    if data is None:
        raise Failure("intent/not_found", "Intent does not exist")
    test = read(f"{project.checkout}/{project.adapter.source_path(slug)}")
    if test is None:
        raise Failure("intent/acceptance_missing", f"{project.adapter.source_path(slug)} does not exist")
    return data, test


def matching_hash(slug: str, data: bytes, test: bytes, prefix: str, approved: str = "") -> str:
    hashed = approval_hash(data, test)
    if not hashed.startswith(approved or prefix):
        detail = f"{slug} is now {hashed[:8]}, not {prefix}; review it again with kogen intent approve {slug}"
        raise Failure("intent/hash_mismatch", detail, 1)
    return hashed


def publish(project: Project, record: Json, tree: str, prefix: str, identity: str | None) -> str:
    """Move the approval ref by CAS. A lost race is tried once more."""
    slug, origin = record["slug"], project.origin
    committer = project.identity("COMMITTER")  # its time orders the queue (§2.11), so it is read after the checks
    for _ in range(2):
        previous = origin.ref(f"refs/kogen/intents/{slug}")
        commit = origin.store_commit(tree, previous, approval.message(record), identity, committer)
        matching_hash(slug, *read_sources(project, slug), prefix, approved=record["approval_sha256"])
        if origin.swap_ref(f"refs/kogen/intents/{slug}", commit, previous):
            if record["witness"]:
                origin.run("update-ref", f"refs/kogen/witness/{slug}", record["witness"]["commit"]).checked()
            return commit
    raise Failure("environment/approval_ref_busy", f"refs/kogen/intents/{slug} could not be updated; try again")


def approval_checks(project: Project, slug: str, test: bytes) -> list[Json]:
    """The baseline, from the cache or from a scratch checkout of the exact base, and the acceptance checks."""
    staged = project.adapter.candidate_path(slug)
    if os.path.lexists(f"{project.checkout}/{staged}"):
        raise Failure("environment/acceptance_path_occupied", f"{staged} already exists")
    run_dir = scratch_dir("approval", slug)
    env, tree = project_env(project, project.checkout, run_dir), project.origin.tree_of(project.base_sha)
    setup = setup_key(project, project.origin, tree, env)
    key = baseline_key(project, tree, setup, env)
    cache = f"{project.state_root}/approval-cache/{key}.json"
    cached = read_object(cache) or {}
    rows: list[Json] | None = cached.get("baseline") if key and cached.get("key") == key else None
    if rows is not None and not project.adapter.acceptance_checks:
        return rows

    workspace = Workspace(f"{run_dir}/base", project.origin, project.base_sha, f"{run_dir}/git")
    try:
        workspace.clone()
        site = Site(project, workspace.path, run_dir, in_build=False, env=env)
        prepare(site, setup)
        if rows is None:
            rows = checks.baseline(site, workspace)
            if key:
                with suppress(OSError):  # a cache that cannot be written only costs time
                    write(cache, compact({"v": 3, "key": key, "checked_base_tree": tree, "baseline": rows}))
        workspace.put(staged, test)
        checks.run_acceptance_checks(site, slug)
    finally:
        workspace.destroy()
    return rows


def baseline_key(project: Project, tree: str, setup: str, env: dict[str, str]) -> str | None:
    """§2.9. None when a tool cannot be identified, which forbids reuse."""
    toolchain = {spec.argv[0]: program_identity(spec.argv[0], env) for spec in project.config.checks}
    if None in toolchain.values():
        return None
    return digest(
        {
            "v": 3,
            "checked_base_tree": tree,
            "setup_key": setup,
            "checks": project.config.checks,
            "child_env": lasting(env),
            "toolchain": toolchain | {"mise": program_identity("mise", env)},
            "os": os.uname().sysname,
            "arch": os.uname().machine,
            "adapter_version": f"{project.adapter.name}-1",
        }
    )


def base_red_lines(baseline: list[Json]) -> list[str]:
    rows = []
    for check in (check for check in baseline if check["status"] != "green"):
        findings = [
            f"[{row['rule']}] {row['path']}:{row['line']}: " + ": ".join(filter(None, [row["symbol"], row["message"]]))
            for row in check["findings"][:BASE_RED_ROWS]
        ]
        rows += [f"  - {check['name']}: {text}" for text in findings or [check["status"]]]
    if not rows:
        return []
    hint = "Hint: fix the base first, or scope the check, e.g. a changed-files format argv."
    return ["Warning: configured checks are already red on the base:", *rows, hint]


def card(
    project: Project, slug: str, intent: Intent, hashed: str, by: str, witness: Json | None, notes: list[str]
) -> list[str]:
    return [
        f"Intent: {slug} — {intent.title}",
        f"SHA-256: {hashed}",
        f"Approver: {by}",
        f"Base: {project.base} at {project.base_sha}",
        artefacts.feasibility_line(project, witness),
        "",
        "Brief",
        *(f"  {line}" for line in intent.brief.split("\n")),
        "",
        "Acceptance",
        *(f"  - [{item.id}] {item.text} ({item.kind})" for item in intent.items),
        "",
        *([*notes, ""] if notes else []),
        "Approve with:",
        f"  kogen intent approve {slug} {hashed[:8]}",
    ]
