"""The assertion that no credential leaks (§4.6)."""

import os
from typing import Any

from kogen_runner.checks.inspection import Inspection
from kogen_runner.findings import NoEvidence, Note
from kogen_runner.values import Strict
from kogen_runner.world.evidence import files_below, read_file
from kogen_runner.world.world import World

_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "code_verifier")
SHORTEST_SECRET = 12  # Anything shorter, such as `rt_1`, could turn up by chance.


class Places(Strict):
    """Where no credential may be. The output of every command so far is always searched."""

    paths: list[str] = []
    """Files and folders; each must exist."""
    repositories: bool = True
    """Every object of the origin and the checkout, reachable or not."""


def credentials(world: World) -> set[str]:
    """Each token that has passed between the implementation and the fake."""
    if world.session is None:
        return set()
    session = world.session
    return tokens_in(world.earlier_requests + session.requests(), world.earlier_oauth + session.oauth_requests())


def tokens_in(requests: list[dict[str, Any]], oauth: list[dict[str, Any]]) -> set[str]:
    found = {r["headers"].get("authorization", "").removeprefix("Bearer ") for r in requests}
    for record in oauth:
        for fields in (record["params"], record.get("response")):
            found |= {str(fields.get(name)) for name in _SECRET_FIELDS if isinstance(fields, dict)}
    return {secret for secret in found if len(secret) >= SHORTEST_SECRET}


async def check_no_secrets(places: Places, seen: Inspection) -> None:
    world = seen.world
    if not (secrets := [secret.encode() for secret in credentials(world)]):
        raise NoEvidence("no_secrets", "a request with a credential, to know what to look for", "none")

    def search(where: str, data: bytes | bytearray) -> None:
        seen.findings.check(where, not any(s in data for s in secrets), Note("no credential"), Note("one"))

    for process in world.commands:
        if process.argv[0] == world.settings.implementation:
            search(f"the output of {' '.join(process.argv[1:])}", process.stdout + process.stderr)
    for name in places.paths:
        top = world.path(name)
        for path in (
            [p for p in files_below(top) if p.is_file() and not p.is_symlink()] if os.path.isdir(top) else [top]
        ):
            search(str(path), read_file(path))
    if places.repositories and world.fixture != "none":
        for repository in {world.origin, world.checkout}:
            objects = await world.git.read(repository, "cat-file", "--batch-all-objects", "--batch")
            search(f"the git objects of {repository.name}", objects)
