"""Runs one instance, from an empty folder to its result."""

import asyncio
import os
import time
import traceback
from contextlib import nullcontext
from pathlib import Path

import msgspec

from kogen_fake.validation import InvalidInput, convert
from kogen_runner.checks.requests import describe
from kogen_runner.findings import Findings, HarnessError, NoEvidence, Note, Skip, bounded
from kogen_runner.history.kept import explained
from kogen_runner.kogen.trajectories import Watch
from kogen_runner.pool.messages import Job
from kogen_runner.results.model import Entry, InstanceResult
from kogen_runner.steps.table import parse_steps
from kogen_runner.suite.case import Case
from kogen_runner.suite.folder import open_suite
from kogen_runner.world.build import furnished
from kogen_runner.world.folders import new_folder, remove
from kogen_runner.world.placeholders import expand
from kogen_runner.world.processes import Custody
from kogen_runner.world.stubs import MIX_WANTED
from kogen_runner.world.world import World

_SHOWN_BYTES = 2000


async def run_instance(job: Job, custody: Custody) -> InstanceResult:
    result, started, world = InstanceResult(job.label), time.monotonic(), None
    try:
        case = convert(job.case, Case)
        number = f".{job.label.partition(':')[0]}" if job.label else ""
        root = new_folder(Path(job.settings.worlds), case.id + number)
        world = World(root, case, open_suite(Path(job.settings.suite)), job.settings, custody)
        if job.conduct:
            from kogen_runner.diff.conduct import conduct_of, measuring_memory

            async with measuring_memory(world), furnished(world):
                await _perform(world, result)
            result.conduct = msgspec.structs.asdict(await conduct_of(world, result, job.conduct == "raw"))
        else:
            async with furnished(world):
                await _perform(world, result)
        if result.status == "fail" and world.lacks_mix and os.path.exists(world.path(MIX_WANTED, "stubs")):
            raise Skip("needs elixir on PATH")  # Some published cases use the Mix fixture without saying so.
        if not root.is_dir():
            raise HarnessError(f"the case folder {root} vanished during the run")
    except Skip as skip:
        result.status, result.reason = "skip", bounded(str(skip))
    except (HarnessError, InvalidInput, NoEvidence, OSError) as error:
        result.status, result.error = "error", bounded(str(error))
    except asyncio.CancelledError:
        if world:
            remove(world.root)
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        result.status = "error"
        result.error = f"the runner failed with {error!r} at {Path(place.filename).name}:{place.lineno}"
    result.duration_ms = round((time.monotonic() - started) * 1000)
    if world is None:
        return result
    if job.settings.keep or result.status in ("fail", "error") or not await _removed(world.root):
        result.workdir = str(world.root)
    return await explained(result, world, job.case)


async def _removed(root: Path) -> bool:
    try:
        await asyncio.to_thread(remove, root)
    except (OSError, RecursionError):
        return False
    return True


async def _perform(world: World, result: InstanceResult) -> None:
    """Sets the result's status, and leaves its step at the one that did not pass."""
    watch = Watch(world) if world.suite.manifest.trajectories else None
    for result.step, (kind, step) in enumerate(parse_steps(world.case), 1):
        result.kind, findings, world.judged = f"{kind} {step.detail()}".strip(), Findings(), None
        step = await expand(world, step)
        with watch.step(kind, step) if watch else nullcontext(), findings.needing_evidence():
            await step.perform(world, findings)
        await world.settle()
        if findings.failed:
            break
        await _enter(world, findings, result)
    else:
        result.step, result.kind, findings, world.judged = None, "final", Findings(), None
        for name, command in world.background.items():
            if command.cut_short:  # No step waited for it.
                findings.fail(f"the command {name}", "it to keep within the limits", f"that it {command.cut_short}")
        if watch:
            with findings.needing_evidence():
                await watch.check(findings)
    _check_fake(world, findings, at_end=result.step is None)
    await _enter(world, findings, result)
    result.findings = findings.failed
    result.status = "fail" if result.findings else "pass"
    if result.findings and (process := world.judged):
        streams = {"stdout": process.stdout, "stderr": process.stderr}
        result.output = {name: data[-_SHOWN_BYTES:].decode(errors="replace") for name, data in streams.items() if data}


def _check_fake(world: World, findings: Findings, at_end: bool) -> None:
    """A failed side effect is always reported, since it may be why a step failed."""
    if world.session is None:
        return
    for effect in world.fake.side_effect_log():
        if effect["exit"] is not None:
            saw = Note(f"exit {effect['exit']}: {effect['output'].strip()}")
            findings.check(f"the side effect of script step {effect['step']}", effect["exit"] == 0, Note("exit 0"), saw)
    if at_end and not world.case.allow_unmatched:
        unmatched = [describe(record) for record in world.fake.requests() if record["step"] is None]
        findings.check("unmatched requests", not unmatched, Note("none"), Note(", ".join(unmatched)))
    if at_end and not world.case.allow_remaining:
        remaining = world.fake.remaining()
        findings.check("unserved script steps", not remaining, Note("none"), remaining)


async def _enter(world: World, findings: Findings, result: InstanceResult) -> None:
    """Makes an entry of each finding, and one of the message that applies."""
    result.entries += [Entry(finding.where, finding.outcome, result.step, result.instance) for finding in findings]
    failed = bool(findings.failed)
    if message := findings.messages[failed]:
        try:
            message = await expand(world, message)
        except Exception as error:  # A fault in a message never changes the outcome.
            message += f" (not expanded: {error})"
        message = message[:_SHOWN_BYTES].encode(errors="replace").decode()
        result.entries.append(Entry("assert", "failed" if failed else "held", result.step, result.instance, message))
        result.message = message if failed else ""
