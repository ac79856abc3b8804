"""`refs/kogen/claim` (§2.5.3): one Build at a time for each origin."""

from kogen_control.cli.project import Project
from kogen_control.common import Failure, kogen_home, listing, read, text_of, write
from kogen_control.formats import journal

REF = "refs/kogen/claim"


def holder(project: Project) -> tuple[str, str] | None:
    """The claim's commit and the run that it names."""
    commit = project.origin.ref(REF)
    if commit is None:
        return None
    return commit, text_of(project.origin.objects([f"{commit}:.kogen/claim"])[0] or b"").strip()


def take(project: Project, run_id: str) -> str:
    origin = project.origin
    tree = origin.store_tree({".kogen/claim": f"{run_id}\n".encode()})
    commit = origin.store_commit(tree, None, f"Kogen project claim\n\nKogen-Run: {run_id}\n")
    # The run dir comes after the claim. This note tells the next drain whose claim a crash in between left.
    earlier = text_of(read(f"{project.state_root}/last-claim") or b"")
    write(f"{project.state_root}/last-claim", run_id.encode())
    if origin.swap_ref(REF, commit, None):
        return commit
    held = holder(project)
    abandoned = held is None or (earlier and held[1] == earlier) or _is_over(held[1])
    if abandoned and origin.swap_ref(REF, commit, held[0] if held else None):
        return commit
    raise Failure("environment/build_already_claimed", "another Build holds this origin")


def _is_over(run_id: str) -> bool:
    """A run that this machine does not know may be live elsewhere."""
    roots = (f"{kogen_home()}/workspaces/{key}" for key in listing(f"{kogen_home()}/workspaces"))
    runs = filter(None, (journal.load(f"{root}/runs/{run_id}") for root in roots))
    return any(run.status != "running" or not run.owner_is_alive for run in runs)


def release(project: Project, run_id: str) -> None:
    held = holder(project)
    if held and held[1] == run_id:
        project.origin.delete_ref(REF, held[0])
