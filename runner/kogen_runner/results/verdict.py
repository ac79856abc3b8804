"""What a set of results amounts to."""

import re
from collections import defaultdict
from typing import Literal, NamedTuple

from kogen_runner.results.file import Results
from kogen_runner.results.model import CaseResult
from kogen_runner.values import many

OPTIONAL_PROFILE = "exunit"
"""Only the Elixir tier needs it."""


class Verdict(NamedTuple):
    word: Literal["conformant on this host", "not conformant", "incomplete"]
    why: str


def counts_for_implementation(case: CaseResult) -> bool:
    return case.scope == "implementation"


def unexcused_skips(results: Results) -> list[CaseResult]:
    """The cases that `--require-complete` objects to."""
    return [c for c in results.cases if c.status in ("skip", "unimplemented") and c.profile != OPTIONAL_PROFILE]


def verdict(results: Results) -> Verdict:
    meta = results.meta
    judged = [case for case in results.cases if counts_for_implementation(case) and case.profile != OPTIONAL_PROFILE]
    if failed := sum(case.status == "fail" for case in judged):
        return Verdict("not conformant", f"{failed} of {len(judged)} cases failed")
    if not results.complete:
        return Verdict("incomplete", f"the run ended early, and {len(results.missing)} selected cases have no result")
    if errors := sum(case.status == "error" for case in judged):
        return Verdict("incomplete", f"the harness could not judge {errors} cases")
    if not meta.required:
        return Verdict("incomplete", "the results do not say which cases conformance requires")
    passed = {case.id for case in judged if case.status == "pass"}
    if lacking := sum(case_id not in passed for case_id in meta.required):
        return Verdict(
            "incomplete", f"{lacking} of the {len(meta.required)} required cases were skipped or not selected"
        )
    if meta.suite_modified:
        return Verdict("incomplete", "every case passed, but the suite differs from its lock file")
    return Verdict("conformant on this host", f"all {len(meta.required)} required cases passed")


def clause_order(clause: str) -> list[tuple[int, str]]:
    return [(int(part), "") if part.isdigit() else (0, part) for part in re.findall(r"[0-9]+|[^0-9.]+", clause)]


def by_clause(results: Results) -> dict[str, list[CaseResult]]:
    cases = defaultdict(list)
    for case in results.cases:
        for clause in many(case.spec):
            cases[clause].append(case)
    return {clause: cases[clause] for clause in sorted(cases, key=clause_order)}


def uncovered(clauses: list[str], cited: list[str]) -> list[str]:
    """The clauses that no case cites, itself or through one of its parts."""
    return [clause for clause in clauses if not any(f"{c}.".startswith(f"{clause}.") for c in cited)]
