"""The fake inside a test process, for plain and for async code."""

import asyncio
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self, TypeVar

from kogen_fake.http.server import Server
from kogen_fake.journal import views
from kogen_fake.script.files import read_script
from kogen_fake.script.steps import Step, parse_script
from kogen_fake.session import Session
from kogen_fake.shell import run_shell

T = TypeVar("T")
ScriptSource = list[Any] | str | os.PathLike[str]


class Fake:
    """A fake on a free loopback port: `with Fake(steps) as fake`, or `async with`.

    It runs in a thread of its own, so that a blocking client cannot stall it. A script is a list of steps or the
    path of a file. Other keyword arguments go to Server.
    """

    def __init__(
        self,
        script: ScriptSource | None = None,
        *,
        config: Mapping[str, Any] | None = None,
        time_scale: float = 1.0,
        role_markers: Mapping[str, str] | None = None,
        **server_options: Any,
    ) -> None:
        self._session = Session(time_scale=time_scale, role_markers=role_markers, side_effects=run_shell)
        self._session.configure(config or {})
        self._session.load(_steps(script or []))
        self._server = Server(self._session, **server_options)
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def url(self) -> str:
        return self._server.url

    @property
    def base_url(self) -> str:
        """What an SDK takes as its base URL."""
        return f"{self.url}/v1"

    @property
    def ca_pem(self) -> bytes:
        return self._server.ca_pem

    def load(self, script: ScriptSource) -> None:
        self._call(self._session.load, _steps(script))

    def append(self, script: ScriptSource) -> None:
        self._call(self._session.append, _steps(script))

    def configure(self, **settings: Any) -> None:
        self._call(self._session.configure, settings)

    def reset(self) -> None:
        self._call(self._session.reset)

    def clear_journal(self) -> None:
        self._call(self._session.clear_journal)

    def remaining(self) -> list[str]:
        return self._call(self._session.remaining)

    def status(self) -> dict[str, Any]:
        """Counts, among them those of records that the journal dropped."""
        return self._call(views.status, self._session)

    def requests(self, *, masked: bool = True) -> list[dict[str, Any]]:
        session = self._session
        if not masked:
            return self._call(session.requests)
        return self._call(lambda: [views.request(session, record) for record in session.journal.since()])

    def oauth_requests(self) -> list[dict[str, Any]]:
        session = self._session
        return self._call(lambda: [views.oauth(session, record) for record in session.oauth_journal.since()])

    def unmatched(self) -> list[str]:
        """An explanation of each request that matched no step."""
        return self._call(views.explain_unmatched, self._session)

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        async def call() -> T:
            return function(*arguments)

        if self._loop is None:
            return function(*arguments)
        return asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    async def _serve(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        self._stop = asyncio.Event()
        try:
            await self._server.__aenter__()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(asyncio.get_running_loop())
        await self._stop.wait()
        await self._server.__aexit__()

    def __enter__(self) -> Self:
        started: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(started)], name="kogen-fake", daemon=True)
        self._thread.start()
        self._loop = started.result()
        return self

    def __exit__(self, *exc_info: Any) -> None:
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self._stop.set)
            self._thread.join()
            self._loop = None

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *exc_info: Any) -> None:
        await asyncio.to_thread(self.__exit__)


def _steps(script: ScriptSource) -> list[Step]:
    return read_script(Path(script)) if isinstance(script, str | os.PathLike) else parse_script(script)
