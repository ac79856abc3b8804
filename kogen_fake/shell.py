"""The standalone fake's executor for `side_effect_sh`. The runner brings its own."""

import asyncio
import os
import signal
from contextlib import suppress
from subprocess import DEVNULL, STDOUT

from kogen_fake import limits
from kogen_fake.side_effects import OUTPUT_CHARS


class _Tail(asyncio.SubprocessProtocol):
    """Keeps the end of the output. Its wait ends at the shell's exit, even if a child of it holds the pipe."""

    def __init__(self) -> None:
        self.output = b""
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output = (self.output + data)[-4 * OUTPUT_CHARS :]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()


async def run_shell(script: str) -> tuple[int, str]:
    """In the server's folder and environment, less its token. Death by signal N reads as 128 + N."""
    environment = {name: value for name, value in os.environ.items() if name != "KOGEN_FAKE_TOKEN"}
    process, tail = await asyncio.get_running_loop().subprocess_shell(
        _Tail, script, stdin=DEVNULL, stderr=STDOUT, env=environment, start_new_session=True
    )
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(tail.exited.wait(), limits.SIDE_EFFECT_S)
            await asyncio.wait_for(tail.drained.wait(), 0.1)
    finally:
        if not tail.exited.is_set():
            with suppress(ProcessLookupError):
                os.killpg(process.get_pid(), signal.SIGKILL)
            await tail.exited.wait()
        process.close()
    status = process.get_returncode() or 0
    return status if status >= 0 else 128 - status, tail.output.decode(errors="replace")
