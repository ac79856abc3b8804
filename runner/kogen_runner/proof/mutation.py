"""Runs cases against patched copies of the control, and says what each pairing showed."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from kogen_fake.validation import InvalidInput
from kogen_runner.diff.conduct import CRASH_SIGNS
from kogen_runner.pool.scheduler import Scheduler, runs_alone
from kogen_runner.proof.patches import Mutant, P, Variant, build_control
from kogen_runner.results.model import CaseResult, InstanceResult
from kogen_runner.suite.selection import CaseFile
from kogen_runner.world.folders import new_folder, remove
from kogen_runner.world.settings import Settings


@dataclass
class Trial:
    """What became of one mutant."""

    mutant: Mutant
    caught_by: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    problems: list[tuple[str, CaseResult | None]] = field(default_factory=list)


def why_no_catch(result: CaseResult, step: int | Literal["final"]) -> str | None:
    """None if the case failed at that step because it saw something wrong."""
    if result.status != "fail":
        return "passed" if result.status == "pass" else "erred"
    there = [i for i in result.details if i.status == "fail" and (i.step or "final") == step]
    if not there:
        return f"failed at step {result.details[0].step or 'final'}, not {step}"
    if not (judged := [i for i in there if not any(finding.timeout for finding in i.findings)]):
        return "only timed out, which is no catch"
    return "saw the mutant crash, which is no catch" if all(map(_crashed, judged)) else None


def _crashed(instance: InstanceResult) -> bool:
    return any(sign in text for text in instance.output.values() for sign in CRASH_SIGNS)


@dataclass
class Laboratory:
    scheduler: Scheduler
    settings: Settings
    cases: dict[str, CaseFile]
    """Every case of the suite, by id."""

    @contextlib.asynccontextmanager
    async def _control(self, name: str, patches: list[P]) -> AsyncIterator[Settings]:
        folder = new_folder(Path(self.settings.worlds), f"control-{name}")
        try:
            executable = await asyncio.to_thread(build_control, folder, patches)
            yield msgspec.structs.replace(self.settings, implementation=str(executable))
        finally:
            if not self.settings.keep:
                remove(folder)

    async def try_variants(
        self, name: str, variants: list[Variant], files: list[CaseFile], report: Callable[[CaseResult], None]
    ) -> None:
        async with self._control(name, variants) as settings:
            await self.scheduler.run(files, settings, report)

    async def try_mutants(self, mutants: list[Mutant], jobs: int, report: Callable[[Trial], None]) -> None:
        copies = asyncio.Semaphore(jobs)

        async def try_one(mutant: Mutant) -> None:
            async with copies:
                report(await self._try_mutant(mutant))

        alone = [m for m in mutants if any(runs_alone(self.cases[name]) for name in (*m.caught_by, m.spares))]
        async with asyncio.TaskGroup() as group:
            for mutant in mutants:
                if mutant not in alone:
                    group.create_task(try_one(mutant))
        for mutant in alone:
            await try_one(mutant)

    async def _try_mutant(self, mutant: Mutant) -> Trial:
        trial, names = Trial(mutant), [*mutant.caught_by, mutant.spares]
        try:
            async with self._control(mutant.id, [mutant]) as settings:
                *catchers, spared = [await self.scheduler.run_case(self.cases[name], settings) for name in names]
        except InvalidInput as error:
            trial.problems.append((error.problem, None))
            return trial
        for result in catchers:
            if result.status == "skip":
                trial.skipped.append(result.id)
            elif why := why_no_catch(result, mutant.caught_by[result.id]):
                trial.problems.append((f"{result.id} {why}", result))
            else:
                trial.caught_by.append(result.id)
                for workdir in [] if self.settings.keep else result.workdirs:
                    remove(Path(workdir))
        if spared.status not in ("pass", "skip"):
            trial.problems.append((f"it must spare {spared.id}, but does not", spared))
        return trial
