"""A run's gate, which its results decide and nothing else."""

from kogen_runner.results.file import Results
from kogen_runner.results.gate import decide
from kogen_runner.results.verdict import unexcused_skips
from kogen_runner.service.model import Submission


def objections(results: Results, submission: Submission) -> list[str]:
    """Green is having none. An advisory case may end in any way, but like every other, it must have ended."""
    blocking = Results(results.meta, [case for case in results.cases if case.profile not in submission.advisory])
    decision = decide(blocking, submission.expectations)
    found = {
        "without a result": results.missing,
        "failed or erred": decision.new,
        "passing, though the expectations list them": decision.fixed,
        "skipped": [case.id for case in unexcused_skips(blocking)] if submission.require_complete else [],
    }
    return [f"{len(ids)} {what}: {', '.join(ids[:5])}{', …' * (len(ids) > 5)}" for what, ids in found.items() if ids]
