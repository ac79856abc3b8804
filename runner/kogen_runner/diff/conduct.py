"""What an implementation did in one instance, as plain values. This part of `diff` runs in the worker."""

import asyncio
import contextlib
import re
import resource
import shlex
import signal
import sys
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import msgspec

from kogen_runner.checks.secrets import credentials
from kogen_runner.diff.identity import Identities
from kogen_runner.diff.repositories import Repository, found_in, lines_of, text_of, uncommitted
from kogen_runner.findings import NoEvidence
from kogen_runner.history.record import History, Journal, Record, history_of, own_commands
from kogen_runner.kogen import fixed
from kogen_runner.results.model import InstanceResult
from kogen_runner.world.processes import Process
from kogen_runner.world.world import World

CRASH_SIGNS = ("Traceback (most recent call last)", "controller/internal_error")
_FAULTS = {128 + number for number in (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)}
_SAMPLE_S = 0.005


class Conduct(msgspec.Struct):
    did: dict[str, Any] = {}
    """By section: the verdict, each command, run and conversation, and the repositories."""
    silent: bool = False
    crash: str | None = None
    lacking: str | None = None
    """The evidence that could not be had."""
    wall_ms: int = 0
    peak_kib: int = 0


@contextlib.asynccontextmanager
async def measuring_memory(world: World) -> AsyncIterator[None]:
    """Linux charges a new process with the peak of the one that started it, so a smaller peak has to be sampled."""
    peaks: dict[int, int] = {}

    async def sample() -> None:
        while sys.platform == "linux":
            for process in (process for process in own_commands(world) if process.exit is None):
                with contextlib.suppress(OSError):
                    if found := re.search(rb"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_bytes()):
                        peaks[process.pid] = max(peaks.get(process.pid, 0), int(found[1]))
            await asyncio.sleep(_SAMPLE_S)

    sampling = asyncio.create_task(sample())
    try:
        yield
    finally:
        sampling.cancel()
        for process in own_commands(world) if sys.platform == "linux" else ():
            if process.peak_kib <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
                process.peak_kib = peaks.get(process.pid, 0)


async def conduct_of(world: World, result: InstanceResult, raw: bool) -> Conduct:
    own, history = own_commands(world), await history_of(world)
    conduct = Conduct(wall_ms=sum(p.wall_ms for p in own), peak_kib=max((p.peak_kib for p in own), default=0))
    conduct.crash = next(filter(None, (_crash(process, result) for process in own)), None)
    spoke = any(p.stdout or p.stderr for p in own) or (history.fake and history.fake.all_requests)
    conduct.silent = bool(own) and not spoke and not any(journal.events for journal in history.journals)
    conduct.did = {"verdict": result.status + (f" at step {result.step or 'final'}" if result.status == "fail" else "")}
    try:
        conduct.did = ({} if conduct.crash else await _sections(world, history, raw)) | conduct.did
    except (NoEvidence, OSError, RecursionError, ValueError) as error:
        conduct.lacking = text_of(str(error).encode(errors="replace"))
    return conduct


def _crash(process: Process, result: InstanceResult) -> str | None:
    """A case that passes may have asked for an internal error."""
    signs = [
        sign for sign in CRASH_SIGNS if result.status != "pass" and sign.encode() in process.stdout + process.stderr
    ]
    if process.cut_short or process.exit in _FAULTS or signs:
        return process.cut_short or f"exit {process.exit}" + "".join(f', printing "{sign}"' for sign in signs)
    return None


async def _sections(world: World, history: History, raw: bool) -> dict[str, Any]:
    assert history.fake
    requests, oauth = history.fake.all_requests, history.fake.all_oauth
    has_checkout = world.fixture != "none" and world.checkout.is_dir()
    repositories = {
        text_of(bytes(path.relative_to(world.root))).removesuffix(".git"): await Repository.read(world.git, path)
        for path in found_in(world.root)
    }
    places = {str(world.root): "case", world.settings.implementation: "kogen", world.kogen.state_key: "state key"}
    names = Identities(places | {world.fake_url.removeprefix("http://"): "fake"})
    runs = [journal.path.parent.name for journal in history.journals if world.suite.manifest.is_kogen]
    names.learn("run", runs)
    names.learn("commit", (commit for repository in repositories.values() for commit in repository.commits))
    names.learn("token", credentials(world))
    names.learn_fields([[journal.run, journal.events] for journal in history.journals])
    names.learn_fields([[r["headers"], r["body"]] for r in requests] + [r["params"] for r in oauth])
    names.value(runs)  # Numbers them by age, before ref names are sorted.

    everything = raw or not world.suite.manifest.is_kogen
    port = world.fake_url.rpartition(":")[2]
    did: dict[str, Any] = {}
    for number, process in enumerate(world.commands if raw else own_commands(world), 1):
        argv = [world.suite.manifest.command, *process.argv[1:]] if process in own_commands(world) else process.argv
        command = {"exit": process.exit, "stdout": lines_of(process.stdout), "stderr": lines_of(process.stderr)}
        line = {"line": re.sub(rf"(?<![\w:]){port}\b", "<port>", text_of(shlex.join(argv).encode(errors="replace")))}
        did[f"command {number}"] = line | (command if everything else fixed.command(argv[1:], command))
    for number, journal in enumerate(history.journals, 1):
        did[f"run {number}"] = _run(journal, everything)
    did |= _conversations(requests, raw)
    did["oauth"] = [{key: r[key] for key in ("kind", "params", "status", *(["headers"] if raw else []))} for r in oauth]
    told: set[str] = set()
    for name, repository in repositories.items():
        did[name] = {}
        for ref in sorted(repository.refs, key=names.text):
            if everything or fixed.has_fixed_commits(ref):
                did[name][names.text(ref)] = repository.history(ref, told)
            elif fixed.has_fixed_tree(ref):
                did[name][names.text(ref)] = repository.files(repository.refs[ref])
    did["work tree"] = await uncommitted(world.git, world.checkout) if has_checkout else {}
    return {name: names.value(section if everything else fixed.files(section)) for name, section in did.items()}


def _run(journal: Journal, everything: bool) -> dict[str, Any]:
    """Rungs that ran side by side have no order between them, so each is compared by itself."""
    record, events = (journal.run, journal.events) if everything else fixed.run(journal.run, journal.events)
    parallel = any(event.get("event") == "parallel_started" for event in events)
    run: dict[str, Any] = {"record": record, "journal": journal.flaw or "whole"}
    for event in events:
        run.setdefault(f"rung {event['rung']}" if parallel and event.get("rung") else "events", []).append(event)
    return dict(sorted(run.items()))


def _conversations(requests: list[Record], raw: bool) -> dict[str, list[Record]]:
    """Named by role, first script step and a count, so that conversations that run side by side keep their names."""
    conversations: dict[str, list[Record]] = {}
    names: dict[int, str] = {}
    counts: Counter[str] = Counter()
    for record in requests:
        if record["conversation"] == record["index"] or record["conversation"] not in names:
            model = record["body"].get("model") if isinstance(record["body"], dict) else None
            counts[name := f"{record['role']} {model} from {record['step']}"] += 1
            names[record["conversation"]] = f"requests of {name}" + (f" #{counts[name]}" if counts[name] > 1 else "")
        whole = {key: record[key] for key in ("step", "path", "headers", "body")}
        whole["headers"] = {key: value for key, value in record["headers"].items() if key != "content-length"}
        conversations.setdefault(names[record["conversation"]], []).append(whole if raw else fixed.request(record))
    return dict(sorted(conversations.items()))
