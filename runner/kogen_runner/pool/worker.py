"""A job slot: `python -m kogen_runner.pool.worker isolated|host`, with jobs on stdin and results on stdout.

It is two processes. The worker runs one instance at a time, with its own event loop, fake and orphans. Its parent, the
keeper, does nothing until the worker dies or must be killed, and then ends all that is left below it.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
import time
from collections.abc import AsyncIterator
from typing import NoReturn

import msgspec

from kogen_runner.findings import NoEvidence
from kogen_runner.pool.instance import run_instance
from kogen_runner.pool.messages import Job
from kogen_runner.results.model import InstanceResult
from kogen_runner.world import network
from kogen_runner.world.linux import adopt_orphans
from kogen_runner.world.processes import Custody, kill_children

CHECK_CPU_LIMIT_S = 10
_TICK_S = 0.1
_FULL_DISK_BYTES = 1 << 20
_IDLE_DEADLINE_S = 90  # The shortest provider deadline (§4.5), before the time scale.


def _keep(worker: int) -> NoReturn:
    signal.signal(signal.SIGTERM, lambda *_: kill_children())
    os.closerange(0, 2)
    os.waitpid(worker, 0)
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                kill_children()
                time.sleep(0.002)
    os._exit(0)


def _send(line: bytes) -> None:
    with contextlib.suppress(BrokenPipeError):  # The parent is gone; the end of stdin says the same.
        view = memoryview(line + b"\n")
        while view:
            view = view[os.write(1, view) :]


def _interrupt_check(*_: object) -> NoReturn:
    raise NoEvidence(
        "a check", f"a result within {CHECK_CPU_LIMIT_S} s of CPU time", "a regex or matcher that ran away"
    )


class _Pulse:
    """Shows the parent that the loop turns, stops a check that hogs it, and measures how long the host starved it."""

    def __init__(self) -> None:
        self.longest_stall = 0.0
        signal.signal(signal.SIGVTALRM, _interrupt_check)

    async def beat(self) -> None:
        while True:
            _send(b"")
            for _ in range(round(1 / _TICK_S)):
                signal.setitimer(signal.ITIMER_VIRTUAL, CHECK_CPU_LIMIT_S, 1)
                before = time.monotonic() - time.process_time()
                await asyncio.sleep(_TICK_S)
                stall = time.monotonic() - time.process_time() - before - _TICK_S
                self.longest_stall = max(self.longest_stall, stall)


@contextlib.asynccontextmanager
async def _login_port(job: Job) -> AsyncIterator[None]:
    lock = None
    while "login" in job.case.get("needs", ()) and not (lock := network.try_login_lock()):
        await asyncio.sleep(0.05)
    with lock or contextlib.nullcontext():
        yield


async def _work(job: Job, custody: Custody, pulse: _Pulse) -> None:
    async with _login_port(job):
        pulse.longest_stall = 0
        result = await run_instance(job, custody)
    if result.status == "fail" and (trouble := _host_trouble(job, result, pulse.longest_stall)):
        result.status, result.error = "error", trouble
    _send(msgspec.json.encode(result))


def _host_trouble(job: Job, result: InstanceResult, stall: float) -> str | None:
    """What would have made a correct implementation fail too."""
    with contextlib.suppress(OSError):
        if shutil.disk_usage(job.settings.worlds).free < _FULL_DISK_BYTES:
            return f"the disk that holds {job.settings.worlds} is full"
    scale = job.case.get("time_scale") or job.settings.time_scale
    had_deadlines = job.case.get("script") and not result.no_request
    if had_deadlines and stall > max(0.5, _IDLE_DEADLINE_S * scale / 2):
        advice = "use fewer --jobs or a larger --time-scale"
        return f"the host stalled for {stall:.1f} s, which is too slow for the time scale {scale:g}; {advice}"
    return None


async def _serve() -> None:
    loop, custody, pulse = asyncio.get_running_loop(), Custody(), _Pulse()
    reader = asyncio.StreamReader(limit=1 << 30)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(pulse.beat())]
        # The parent sends the next job only after a result, and closes stdin to stop us at any time.
        while (line := await reader.readline()).endswith(b"\n"):
            tasks[1:] = [group.create_task(_work(msgspec.json.decode(line, type=Job), custody, pulse))]
        for task in tasks:
            task.cancel()


def main(network_mode: str) -> None:
    # Children inherit the umask, blocked signals and ignored signals, but not handlers.
    os.umask(0o022)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    adopt_orphans()
    if worker := os.fork():
        _keep(worker)
    adopt_orphans()
    if network_mode == "isolated":
        network.isolate()
    asyncio.run(_serve())
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
