"""The service as a process: its socket, a worker of its own, and the removal of old runs."""

import asyncio
import contextlib
import multiprocessing
import signal
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass

import structlog
from aiohttp import web

from kogen_runner.service.app import Service
from kogen_runner.service.database import Database, Unreachable
from kogen_runner.service.runs import Runs
from kogen_runner.service.tokens import Tokens

_TIDY_EVERY_S = 600
_log = structlog.get_logger()


@dataclass
class Server:
    database: Database
    host: str
    port: int
    tls: ssl.SSLContext | None
    public_url: str | None
    token: str | None
    upload_bytes: int
    keep_days: float
    worker: Callable[[], object] | None

    async def serve(self) -> None:
        """Until SIGINT or SIGTERM."""
        stop, runs, tokens = asyncio.Event(), Runs(self.database), Tokens(self.database, self.token)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        service = Service(runs, tokens, self.upload_bytes, self.public_url)
        # The last two are what the fake expects of its server.
        runner = web.AppRunner(
            service.application(), access_log=None, shutdown_timeout=1, handler_cancellation=True, auto_decompress=False
        )
        await runner.setup()
        ipv6 = ":" in self.host
        listening = socket.create_server((self.host, self.port), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
        await web.SockSite(runner, listening, ssl_context=self.tls, backlog=1024).start()
        if made := tokens.first_start():
            _log.warning("operator_token", token=made, note="shown only this once; KOGEN_CI_TOKEN replaces it")
        host = f"[{self.host}]" if ipv6 else self.host
        _log.info("listening", url=f"{'https' if self.tls else 'http'}://{host}:{listening.getsockname()[1]}")
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._tidy(runs, service)), group.create_task(self._keep_worker())]
            await stop.wait()
            for task in tasks:
                task.cancel()
        await runner.cleanup()

    async def _tidy(self, runs: Runs, service: Service) -> None:
        while True:
            service.sessions.expire()
            with contextlib.suppress(*Unreachable):
                if count := await asyncio.to_thread(runs.expire, time.time() - self.keep_days * 86400):
                    _log.info("runs_expired", count=count)
            await asyncio.sleep(_TIDY_EVERY_S)

    async def _keep_worker(self) -> None:
        """It is a process of its own, so that its death is not the server's."""
        while self.worker:
            process = multiprocessing.get_context("spawn").Process(target=self.worker)
            process.start()
            try:
                while process.is_alive():
                    await asyncio.sleep(1)
            finally:
                process.terminate()
                process.join()
            _log.warning("own_worker_died", status=process.exitcode)
