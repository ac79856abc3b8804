"""Climbing the ladder (§3.1, §3.4 B4 to B7) and ranking its candidates (§3.8.3)."""

import itertools
import threading
from collections.abc import Callable

from kogen_control.building import advisers, edge
from kogen_control.building.job import Job
from kogen_control.building.recipes import Recipe
from kogen_control.building.rung import Rung


def climb(job: Job, recipe: Recipe, rungs: list[Rung]) -> Rung | None:
    """The landable rung, if one is reached. Every rung that starts is added to `rungs`."""
    hard = recipe.plans and advisers.make_plan(job, with_context=recipe.name == "staged") == "hard"
    steps, width = recipe.steps(), 1
    if hard and recipe.is_ladder and recipe.max_rungs > 1:
        if job.config.ladder.get("on_hard") == "skip_first":
            next(steps)
        else:
            width = 2
    because = "hard" if hard and recipe.max_rungs > 1 else "start"
    while batch := [Rung(job, recipe, *step, list(rungs)) for step in itertools.islice(steps, width)]:
        rungs += batch
        together(job, batch, because, _climb_one)
        if job.config.edge_tests:
            edge.examine([rung for rung in batch if rung.landable])
        best = min(batch, key=rank_key)
        if best.landable:
            return best
        if job.budget.spent or best.reason == "budget":
            break
        width, because = 1, best.reason
    return None


def _climb_one(rung: Rung) -> None:
    rung.climb()
    rung.finish()


def together(job: Job, batch: list[Rung], because: str, work: Callable[[Rung], None]) -> None:
    """Work on the rungs at once, and wait for all. What stops one stops the Build, unless another can land."""
    problems: list[Exception] = []

    def guarded(rung: Rung) -> None:
        try:
            work(rung)
        except Exception as problem:
            problems.append(problem)
            rung.gate = None

    if len(batch) > 1:
        job.run.event("parallel_started", attempts=len(batch))
    for rung in batch:
        rung.announce(because)
        rung.open()  # one after the other, so that the builders start together
    threads = [threading.Thread(target=guarded, args=(rung,), daemon=True) for rung in batch[1:]]
    for thread in threads:
        thread.start()
    guarded(batch[0])
    for thread in threads:
        thread.join()
    for problem in problems:
        if getattr(problem, "kind", None) != "provider" or not any(rung.landable for rung in batch):
            raise problem


def rank_key(rung: Rung) -> list[int]:
    """Lower is better: passing items, blocking findings, edge failures, diff size, then the earlier rung."""
    gate = rung.gate
    scores = [-gate.passing, gate.count or not gate.green] if gate else [1, 0]
    return [*map(int, scores), rung.edge_failures, rung.cross_failures, rung.diff_lines, int(rung.label[1:])]
