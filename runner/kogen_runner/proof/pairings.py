"""Which mutants belong to which cases."""

import msgspec

from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.proof.patches import Mutant
from kogen_runner.suite.selection import CaseFile


def check_names(mutant: Mutant, cases: dict[str, CaseFile]) -> None:
    for name in (*mutant.caught_by, mutant.spares):
        if name not in cases:
            raise InvalidInput(f"mutant {mutant.id}", f'there is no case "{name}"{suggest(name, cases)}')
    if mutant.spares in mutant.caught_by or not mutant.edits:
        raise InvalidInput(f"mutant {mutant.id}", "needs an edit, and a spared case that is not one of its catchers")


def for_cases(mutants: list[Mutant], files: list[CaseFile]) -> list[Mutant]:
    """The mutants that these cases must catch, each with only those pairings."""
    ids = {file.header.id for file in files}
    pairings = ((m, {name: step for name, step in m.caught_by.items() if name in ids}) for m in mutants)
    return [msgspec.structs.replace(mutant, caught_by=kept) for mutant, kept in pairings if kept]


def without_mutant(mutants: list[Mutant], files: list[CaseFile]) -> list[str]:
    """The implementation cases that no mutant names, and so have never been seen to fail."""
    named = {name for mutant in mutants for name in mutant.caught_by}
    headers = (file.header for file in files)
    return [h.id for h in headers if h.scope == "implementation" and not h.status and h.id not in named]
