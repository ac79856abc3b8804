"""Checks a suite without running it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.pool.needs import KNOWN_NEEDS
from kogen_runner.pool.scheduler import valid_instances
from kogen_runner.proof import pairings
from kogen_runner.proof.lint_instance import RULES, Subject
from kogen_runner.proof.patches import Mutant, Variant, patched_files, read_patches
from kogen_runner.results.meta import listed_clauses
from kogen_runner.results.verdict import uncovered
from kogen_runner.suite import lock
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import CaseFile, Catalogue, chain_end
from kogen_runner.values import many


class Remark(NamedTuple):
    level: Literal["error", "warning"]
    text: str


def lint_case(suite: Suite, file: CaseFile, projected: bool, clauses: list[str]) -> Iterator[Remark]:
    header, path = file.header, suite.root / file.file
    if header.status == "unimplemented" and not file.problem:
        return
    try:
        instances = valid_instances(suite, file, projected)
    except InvalidInput as error:
        yield Remark("error", str(error))
        return
    for need in header.needs:
        if need not in KNOWN_NEEDS:
            yield Remark("warning", f'{path}: no probe knows the need "{need}"{suggest(need, KNOWN_NEEDS)}')
    for clause in many(header.spec):
        if clauses and uncovered([clause], clauses):
            yield Remark("error", f'{path}: "{clause}" is not in data/clauses.json{suggest(clause, clauses)}')
    subjects = [Subject(suite, instance.case) for instance in instances]
    for level, rule in RULES:
        yield from (Remark(level, f"{path}: {text}") for text in dict.fromkeys(t for s in subjects for t in rule(s)))


def lint_suite(suite: Suite, catalogue: Catalogue) -> Iterator[Remark]:
    """All that concerns more than one case."""
    cases = {file.header.id: file for file in catalogue.cases}
    yield from _supersessions(suite, catalogue, cases)
    try:
        yield from _patches(suite, cases)
    except InvalidInput as error:
        yield Remark("error", str(error))
    if lacking := uncovered(listed_clauses(suite), [c for file in catalogue.cases for c in many(file.header.spec)]):
        yield Remark("warning", f"no case covers these clauses: {', '.join(lacking)}")
    for name in lock.changes(suite, lock.file_hashes(suite)) or []:
        yield Remark("error", f"{suite.root / name}: differs from {lock.LOCK_FILE}; if that is meant, run lint --lock")


def _supersessions(suite: Suite, catalogue: Catalogue, cases: dict[str, CaseFile]) -> Iterator[Remark]:
    replaced = {old: new.replacement for o in catalogue.overlays.values() for old, new in o.superseded.items()}
    for old in replaced:
        try:
            if (end := chain_end(old, replaced)) not in cases:
                # If the old case is here, selecting the overlay drops it and nothing takes its place.
                text = f'{suite.root / "profiles"}: "{old}" is superseded by "{end}", which is not in the suite'
                yield Remark("error" if old in cases else "warning", text)
        except InvalidInput as error:
            yield Remark("error", str(error))


def _patches(suite: Suite, cases: dict[str, CaseFile]) -> Iterator[Remark]:
    mutants = read_patches(suite, "mutants", Mutant)
    for mutant in mutants:
        try:
            pairings.check_names(mutant, cases)
            patched_files([mutant])
        except InvalidInput as error:
            yield Remark("error", str(error))
    for name in pairings.without_mutant(mutants, list(cases.values())) if mutants else []:
        yield Remark("error", f"{suite.root / cases[name].file}: no mutant names this case")
    patched_files(read_patches(suite, "variants", Variant))
