"""Runs each instance on each side, and gives each case its bucket."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from kogen_fake.validation import InvalidInput
from kogen_runner.diff.adjudications import Adjudication
from kogen_runner.diff.compare import BUCKETS, Bucket, Difference, differences
from kogen_runner.diff.conduct import Conduct
from kogen_runner.findings import bounded
from kogen_runner.pool.messages import Job
from kogen_runner.pool.scheduler import Scheduler, runs_alone, valid_instances
from kogen_runner.results.model import InstanceResult
from kogen_runner.results.rewriting import redactor, rewritten
from kogen_runner.suite.instances import Instance
from kogen_runner.suite.selection import CaseFile
from kogen_runner.world.folders import new_folder, remove
from kogen_runner.world.settings import Settings

_KEPT_DIFFERENCES = 50
_RACY: tuple[Bucket, ...] = ("kind-only", "order-only", "disagree", "nondeterministic")
_SILENT: dict[str, Bucket] = {"left": "left-silent", "right": "right-silent"}
_ERROR: dict[str, Bucket] = {"left": "left-error", "right": "right-error", "left right": "both-error"}


class Cost(msgspec.Struct):
    """Of a side's own commands. With repeats, the time is that of the quickest."""

    wall_ms: int = 0
    peak_kib: int = 0


class Ruling(msgspec.Struct, kw_only=True):
    id: str
    bucket: Bucket = "agree"
    profile: str
    open: int = 0
    """The number of differences that nothing excuses."""
    differences: list[Difference] = []
    """The first ones, with those that nothing excuses first."""
    reason: str | None = None
    """Why the case, or one of its instances, is undetermined."""
    failing: list[str] = []
    """The sides that fail the case. Two sides can agree on a wrong answer."""
    costs: dict[str, Cost] = {}


def judge(sides: dict[str, list[Conduct]], raw: bool) -> Iterator[Difference]:
    """The differences in one instance, from each side's conduct in each repeat. The gravest kind hides the others."""
    crashes = {side: crash for side, runs in sides.items() for crash in (run.crash for run in runs) if crash}
    if crashes:
        left, right = ({"$note": crashes.get(side, "no crash")} for side in ("left", "right"))
        yield Difference("crash", _ERROR[" ".join(crashes)], left, right)
        return
    passing = all(run.did["verdict"] == "pass" and run.silent for runs in sides.values() for run in runs)
    silent = [side for side, runs in sides.items() if all(run.silent for run in runs)]
    if silent and not passing:  # Unless the case asks for silence, and every run gives it.
        left, right = ({"$note": "nothing" if side in silent else "output"} for side in ("left", "right"))
        yield from (Difference("silence", _SILENT[side], left, right) for side in silent)
        return
    unsteady = [
        Difference(f"{side} against itself/{found.where}", "nondeterministic", found.left, found.right)
        for side, (first, *repeats) in sides.items()
        for repeat in repeats
        for found in differences(first.did, repeat.did, raw)
    ]
    if unsteady or "right" not in sides:
        yield from unsteady
    else:
        yield from differences(sides["left"][0].did, sides["right"][0].did, raw)


@dataclass
class Referee:
    scheduler: Scheduler
    sides: dict[str, Settings]
    jobs: asyncio.Semaphore
    repeat: int
    raw: bool
    adjudications: list[Adjudication]
    used: set[Adjudication] = field(default_factory=set)

    async def rule(self, file: CaseFile) -> Ruling:
        header, scheduler = file.header, self.scheduler
        ruling = Ruling(id=header.id, profile=header.profile, costs={side: Cost() for side in self.sides})
        lacking = [scheduler.skipped_needs[need] for need in header.needs if need in scheduler.skipped_needs]
        instances = []
        try:
            ruling.reason = "; ".join(lacking) or header.status
            instances = [] if ruling.reason else valid_instances(scheduler.suite, file, scheduler.projected)
        except InvalidInput as error:
            ruling.reason = str(error)
        pending = (self._compare(instance, ruling) for instance in instances)
        lists = [await one for one in pending] if runs_alone(file) else await asyncio.gather(*pending)
        found = [difference for one in lists for difference in one]
        for difference in found:
            difference.excuse = self._excuse(file, difference)
        buckets: list[Bucket] = ["undetermined" if ruling.reason else "agree", *(d.bucket for d in found)]
        ruling.bucket, ruling.open = max(buckets, key=BUCKETS.index), sum(not d.excuse for d in found)
        kept = sorted(found, key=lambda difference: bool(difference.excuse))[:_KEPT_DIFFERENCES]
        kept = [replace(one, left=bounded(one.left), right=bounded(one.right)) for one in kept]
        ruling.differences = rewritten(kept, redactor((), self.sides["left"].env))
        return ruling

    def _excuse(self, file: CaseFile, difference: Difference) -> str | None:
        """A race never excuses a difference in the verdict."""
        if entries := [entry for entry in self.adjudications if entry.covers(file.header.id, difference)]:
            self.used.update(entries)
            return str(entries[0])
        racy = file.header.race and difference.bucket in _RACY and not difference.where.endswith("verdict")
        return f"the case declares a race: {file.header.race}" if racy else None

    async def _compare(self, instance: Instance, ruling: Ruling) -> list[Difference]:
        """The runs take turns in a folder of the same name, so that whatever derives from its path is equal."""
        async with self.jobs:
            sides = {side: [await self._run(side, instance) for _ in range(self.repeat)] for side in self.sides}
        for side, runs in sides.items():
            ruling.costs[side].wall_ms += min(run.wall_ms for run in runs)
            ruling.costs[side].peak_kib = max(ruling.costs[side].peak_kib, *(run.peak_kib for run in runs))
            if side not in ruling.failing and any(run.did.get("verdict", "pass") != "pass" for run in runs):
                ruling.failing = sorted([*ruling.failing, side])
        everyone = [run for runs in sides.values() for run in runs]
        if (lacking := next(filter(None, (run.lacking for run in everyone)), None)) and not any(
            r.crash for r in everyone
        ):
            ruling.reason = lacking
            ends = [{"verdict": run.did["verdict"]} for run in everyone if run.did]
            found = list(differences(ends[0], ends[-1])) if len(ends) == len(everyone) else []
        else:
            found = list(judge(sides, self.raw))
        return [replace(difference, instance=instance.label) for difference in found]

    async def _run(self, side: str, instance: Instance) -> Conduct:
        settings = self.sides[side]
        job = Job(settings, instance.label, instance.case, "raw" if self.raw else "fixed")
        result = await self.scheduler.pool.run(job)
        if result.workdir and settings.keep:
            world = Path(result.workdir)
            world.rename(new_folder(world.parent, f"{world.name}.{side}"))
        elif result.workdir:
            await asyncio.to_thread(remove, Path(result.workdir))
        return _conduct(side, result)


def _conduct(side: str, result: InstanceResult) -> Conduct:
    if result.conduct is None or result.status == "error":
        return Conduct(lacking=f"{side}: {result.error or result.reason}")
    return msgspec.convert(result.conduct, Conduct)
