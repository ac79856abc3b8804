"""`intent remove` (§1.7.3)."""

from kogen_control.building.recovery import recover
from kogen_control.cli.project import Project
from kogen_control.common import Failure, remove, say
from kogen_control.custody.git import git
from kogen_control.formats.intent import intent_path
from kogen_control.formats.states import derive

NEEDS_FORCE = {
    "approved": "approved or queued",
    "blocked": "approved or queued",
    "failed": "still has a failed Build approval",
    "parked": "still has a parked Build approval",
    "interrupted": "still has an approval ref",
}


def remove_intent(project: Project, slug: str, force: bool) -> int:
    state = derive(project, recover(project)).get(slug)
    if state is None:
        raise Failure("intent/not_found", "Intent does not exist")
    if state.status == "building":
        raise Failure("intent/remove_blocked", "Intent is in an active Build and cannot be removed")
    if state.status in NEEDS_FORCE and not force:
        detail = f"Intent {NEEDS_FORCE[state.status]}; pass --force to discard the approval and remove its files"
        raise Failure("intent/remove_requires_force", detail)

    paths = [f".kogen/intents/{slug}", project.adapter.source_path(slug)]
    tracked = git(["ls-tree", "-r", "-z", "--name-only", "HEAD", "--", *paths], project.checkout).fields()
    if intent_path(slug) not in tracked:
        raise Failure("intent/remove_requires_commit", "Intent files must be tracked to record their removal")
    if project.identity() is None:
        raise Failure("intent/approval_identity_unavailable", "configure git user.name and user.email")

    for path in paths:
        remove(f"{project.checkout}/{path}")
    commit = ["commit", "-q", "--no-verify", "--only", "-F", "-", "--", *tracked]
    git(commit, project.checkout, stdin=f"Remove Intent {slug}\n".encode()).checked()
    if state.approval:
        project.origin.delete_ref(f"refs/kogen/intents/{slug}", state.approval)
        project.origin.run("update-ref", "-d", f"refs/kogen/witness/{slug}")
    say(f"removed: {slug}", f"commit: {git(['rev-parse', 'HEAD'], project.checkout).checked()}")
    return 0
