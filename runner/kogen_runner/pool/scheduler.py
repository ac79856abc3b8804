"""From selected cases to their results. Instances, not cases, are scheduled, and none is ever retried."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any

from kogen_fake.validation import InvalidInput
from kogen_runner.pool.messages import Job
from kogen_runner.pool.workers import Pool
from kogen_runner.results.cases import case_result, not_run
from kogen_runner.results.model import CaseResult, InstanceResult
from kogen_runner.steps.table import validate
from kogen_runner.suite.folder import Suite, located
from kogen_runner.suite.instances import Instance, in_row, instances_of
from kogen_runner.suite.selection import CaseFile
from kogen_runner.world.settings import Settings


def valid_instances(suite: Suite, file: CaseFile, projected: bool) -> list[Instance]:
    """Raises InvalidInput, naming the file, if any instance is broken."""
    if file.problem:
        raise InvalidInput("", file.problem)
    try:
        instances = instances_of(suite, file, projected)
        for instance in instances:
            try:
                validate(instance.case, suite)
            except InvalidInput as error:
                raise in_row(error, instance.label) from None
    except InvalidInput as error:
        raise located(error, suite.root / file.file) from None
    return instances


def runs_alone(file: CaseFile) -> bool:
    """A case that is serial only for the login port needs just that port, which its worker sees to."""
    return file.header.serial and "login" not in file.header.needs


@dataclass
class Scheduler:
    pool: Pool
    suite: Suite
    projected: bool
    skipped_needs: dict[str, str]
    """For each need that is not met, why."""

    async def run_case(self, file: CaseFile, settings: Settings) -> CaseResult:
        header = file.header
        if header.status == "unimplemented" and not file.problem:
            return not_run(file, "unimplemented", header.reason)
        try:
            instances = valid_instances(self.suite, file, self.projected)
        except InvalidInput as error:
            return case_result(file, [InstanceResult(None, error=str(error))], self.suite.manifest)
        if reasons := [self.skipped_needs[need] for need in header.needs if need in self.skipped_needs]:
            return not_run(file, "skip", "; ".join(reasons))
        pending = (self.pool.run(Job(settings, instance.label, instance.case)) for instance in instances)
        results = [await one for one in pending] if runs_alone(file) else await asyncio.gather(*pending)
        return case_result(file, results, self.suite.manifest)

    async def run(self, files: Iterable[CaseFile], settings: Settings, report: Callable[[CaseResult], None]) -> None:
        """Reports each case as it finishes."""

        async def run_one(file: CaseFile) -> None:
            report(await self.run_case(file, settings))

        await for_each_case(files, run_one)


async def for_each_case(files: Iterable[CaseFile], run_one: Callable[[CaseFile], Coroutine[Any, Any, None]]) -> None:
    """Side by side, and then one at a time for those that run alone."""
    alone = []
    async with asyncio.TaskGroup() as group:
        for file in files:
            if runs_alone(file):
                alone.append(file)
            else:
                group.create_task(run_one(file))
                await asyncio.sleep(0)  # The first cases run while the rest are being read.
    for file in alone:
        await run_one(file)
