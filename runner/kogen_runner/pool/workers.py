"""The parent's side of the job slots: starts workers, hands out jobs, and replaces one that dies or sticks."""

import asyncio
import contextlib
import sys
from typing import Self

import msgspec

from kogen_runner.pool.messages import Job
from kogen_runner.results.model import InstanceResult

SILENCE_LIMIT_S = 60
_STOP_LIMIT_S = 5


class Pool:
    """Runs up to `jobs` instances at once, in the order in which they are asked for."""

    def __init__(self, jobs: int, network: str) -> None:
        self._slots = asyncio.Semaphore(jobs)
        self._network = network
        self._idle: list[asyncio.subprocess.Process] = []
        self._workers: set[asyncio.subprocess.Process] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*map(self._stop, list(self._workers)))

    async def run(self, job: Job) -> InstanceResult:
        async with self._slots:
            worker = self._idle.pop() if self._idle else await self._start()
            try:
                result = await _exchange(worker, job)
            except (TimeoutError, EOFError, ConnectionError) as error:
                await self._stop(worker, patience=0)
                how = f"was stuck for {SILENCE_LIMIT_S} s" if isinstance(error, TimeoutError) else "died"
                return InstanceResult(job.label, error=f"the worker that ran this instance {how}")
            self._idle.append(worker)
            return result

    async def _start(self) -> asyncio.subprocess.Process:
        argv, pipe = (
            [sys.executable, "-PXutf8", "-m", "kogen_runner.pool.worker", self._network],
            asyncio.subprocess.PIPE,
        )
        # In a session of its own, a worker does not get the terminal's Ctrl-C: it is told to stop, and clears up.
        worker = await asyncio.create_subprocess_exec(
            *argv, stdin=pipe, stdout=pipe, limit=1 << 30, start_new_session=True
        )
        self._workers.add(worker)
        return worker

    async def _stop(self, worker: asyncio.subprocess.Process, patience: float = _STOP_LIMIT_S) -> None:
        assert worker.stdin
        worker.stdin.close()
        try:
            await asyncio.wait_for(worker.wait(), patience)
        except TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                worker.terminate()
            await worker.wait()
        self._workers.discard(worker)


async def _exchange(worker: asyncio.subprocess.Process, job: Job) -> InstanceResult:
    assert worker.stdin and worker.stdout
    worker.stdin.write(msgspec.json.encode(job) + b"\n")
    while True:
        async with asyncio.timeout(SILENCE_LIMIT_S):
            line = await worker.stdout.readuntil()
        if line.strip():
            return msgspec.json.decode(line, type=InstanceResult)
