"""Custody of a case's processes. They are owned, not searched for.

The worker adopts every orphan below it and runs one instance at a time, so each of its descendants belongs to that
instance. It reaps a dead one at once, so that `kill -0` tells the truth, and leaves a leaked one alive until the end.
"""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kogen_runner.findings import HarnessError

MAX_OUTPUT_BYTES = 16 << 20
_PIPE_BYTES = 1 << 20  # The most that a pipe holds, unless root enlarged it.


@dataclass
class Process:
    argv: list[str]
    pid: int
    started: float = field(default_factory=time.monotonic)
    stdout: bytearray = field(default_factory=bytearray)
    stderr: bytearray = field(default_factory=bytearray)
    exited: asyncio.Event = field(default_factory=asyncio.Event)
    exit: int | None = None
    """Death by signal N reads as 128 + N."""
    wall_ms: int = 0
    peak_kib: int = 0
    cut_short: str | None = None
    """Why the runner killed it."""
    side_effect: bool = False
    started_ms: int = 0
    ended_ms: int = 0
    """Its place on a timeline: two wall-clock times, with all that it did between them."""

    def send(self, number: int, group: bool) -> None:
        """Signals it, unless it has been reaped: its id may then be someone else's."""
        if self.exit is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                (os.killpg if group else os.kill)(self.pid, number)

    def kill(self, why: str) -> None:
        if self.exit is None:
            self.cut_short = self.cut_short or why
            self.send(signal.SIGKILL, group=True)

    async def finish(self, timeout: float) -> None:
        """Waits for its exit, not for the end of a pipe that a grandchild may hold."""
        try:
            async with asyncio.timeout(timeout):
                await self.exited.wait()
        except TimeoutError:
            self.kill(f"timed out after {timeout:g} s")
            await self.exited.wait()


class Custody:
    """Starts processes and reaps all children of this process. There is one in a worker."""

    def __init__(self) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._running: dict[int, tuple[Process, subprocess.Popen[bytes], list[int]]] = {}
        self._pipes: dict[int, tuple[Process, bytearray]] = {}
        self._groups: list[int] = []
        self._loop.add_signal_handler(signal.SIGCHLD, self.reap)

    def start(
        self, argv: list[str], cwd: Path, env: Mapping[str, str], stdin: bytes | None = None, merge: bool = False
    ) -> Process:
        """Starts a command in a session of its own. `merge` sends its stderr to its stdout."""
        started_ms = time.time_ns() // 1_000_000
        pipes = [os.pipe() for _ in range(1 if merge else 2)]
        with contextlib.ExitStack() as opened:
            for _, write_end in pipes:
                opened.callback(os.close, write_end)
            source = subprocess.DEVNULL
            if stdin is not None:
                file = opened.enter_context(tempfile.TemporaryFile(buffering=0))
                os.pwrite(source := file.fileno(), stdin, 0)
            try:
                child = subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env=env,
                    stdin=source,
                    stdout=pipes[0][1],
                    stderr=pipes[-1][1],
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                for read_end, _ in pipes:
                    os.close(read_end)
                raise HarnessError(f"cannot start {argv[0]}: {error}") from None
        process = Process(argv, child.pid, started_ms=started_ms)
        self._running[child.pid] = process, child, [read_end for read_end, _ in pipes]
        self._groups.append(child.pid)
        for (read_end, _), buffer in zip(pipes, (process.stdout, process.stderr), strict=False):
            os.set_blocking(read_end, False)
            self._pipes[read_end] = process, buffer
            self._loop.add_reader(read_end, self._read, read_end)
        return process

    def attend(self, argv: list[str], cwd: Path, env: Mapping[str, str]) -> Process:
        """Starts a command on this process's own terminal."""
        child = subprocess.Popen(argv, cwd=cwd, env=env)
        self._running[child.pid] = (process := Process(argv, child.pid)), child, []
        return process

    def _read(self, pipe: int) -> None:
        process, buffer = self._pipes[pipe]
        try:
            data = os.read(pipe, _PIPE_BYTES)
        except BlockingIOError:
            return
        if not data:
            self._close(pipe)
        elif process.exit is None:  # What its orphans write later is read, so that they do not block, and dropped.
            if len(buffer) + len(data) > MAX_OUTPUT_BYTES:
                process.kill(f"printed more than {MAX_OUTPUT_BYTES >> 20} MiB")
            else:
                buffer += data
            self.on_change()

    def _close(self, pipe: int) -> None:
        self._loop.remove_reader(pipe)
        os.close(pipe)
        del self._pipes[pipe]

    def reap(self) -> bool:
        """Collects every dead child. Says whether any is still alive."""
        while True:
            try:
                pid, status, usage = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if pid == 0:
                return True
            if pid in self._running:
                process, child, pipes = self._running.pop(pid)
                process.wall_ms = round((time.monotonic() - process.started) * 1000)
                process.ended_ms = time.time_ns() // 1_000_000
                process.peak_kib = usage.ru_maxrss >> (10 if sys.platform == "darwin" else 0)
                for pipe in pipes:
                    if pipe in self._pipes and self._pipes[pipe][0] is process:
                        self._read(pipe)
                child.returncode = code = os.waitstatus_to_exitcode(status)
                process.exit = code if code >= 0 else 128 - code
                process.exited.set()
            self.on_change()

    @property
    def deserted(self) -> bool:
        """Whether no process of the case is left. Known only where orphans are adopted."""
        return sys.platform == "linux" and not self.reap()

    async def end_all(self) -> None:
        if sys.platform != "linux":  # Orphans are out of reach here, unless they stayed in their group.
            for group in self._groups:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, signal.SIGKILL)
        while self.reap():
            kill_children()
            await asyncio.sleep(0.002)
        for pipe in list(self._pipes):
            self._close(pipe)
        self._groups.clear()


def kill_children() -> None:
    """Kills each child of this process, with its group. An unreaped child's ids cannot be anyone else's.

    On Linux its own children become ours as it dies, so calling this until no child is left ends the whole tree.
    """
    import psutil

    for child in psutil.Process().children():
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if (group := os.getpgid(child.pid)) != os.getpgrp():
                os.killpg(group, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(child.pid, signal.SIGKILL)
