"""The fake as a process: tuned for load, reloading its script, and stopping on a signal."""

import asyncio
import gc
import resource
import signal
from contextlib import suppress
from pathlib import Path

from kogen_fake.http.server import Server
from kogen_fake.log import Log
from kogen_fake.script.files import read_script
from kogen_fake.validation import InvalidInput

_POLL_S = 0.2


class WatchedScript:
    """Polled, because change events do not cross Docker's bind mounts on every host."""

    def __init__(self, path: Path, server: Server) -> None:
        self._path, self._server = path, server
        self._loaded = self._version()
        server.session.load(read_script(path))

    def _version(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            if self._path.is_file():  # a pipe can be read only once
                status = self._path.stat()
                return status.st_ino, status.st_mtime_ns, status.st_size
        return None

    async def watch(self) -> None:
        seen = self._loaded
        while True:
            await asyncio.sleep(_POLL_S)
            settled, seen = seen, self._version()
            if seen == settled != self._loaded:  # unchanged since the last look, so not half written
                self._loaded = seen
                self._reload()

    def _reload(self) -> None:
        try:
            steps = read_script(self._path)
            self._server.session.load(steps)
        except InvalidInput as error:
            self._server.monitor.other("script_refused", problem=str(error), kept="the previous script")
        else:
            self._server.monitor.other("script_reloaded", steps=len(steps))


async def serve(server: Server, log: Log, script: Path | None, *, show_token: bool) -> None:
    watched = WatchedScript(script, server) if script else None
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with server:
        _tune()
        inspector = f"{server.url}/_fake/" + (f"#token={server.token}" if show_token else "")
        token = server.token if show_token else None
        log.now("listening", url=server.url, base_url=f"{server.url}/v1", inspector=inspector, token=token)
        watching = asyncio.create_task(watched.watch()) if watched else None
        await stop.wait()
        if watching is not None:
            watching.cancel()


def _tune() -> None:
    # Thousands of open streams need as many descriptors, and a full collection would make all of them late.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
    gc.freeze()
    gc.enable()
    gc.set_threshold(5_000, 10, 1_000)
