"""What every route's handler gets: the service's parts, and one request from a known caller."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from aiohttp import web

from kogen_runner.service.model import Run
from kogen_runner.service.runs import Runs
from kogen_runner.service.tokens import Holder, Tokens


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Call:
    request: web.Request
    holder: Holder
    runs: Runs
    tokens: Tokens
    upload_bytes: int

    async def run(self) -> Run:
        """The run that the path names. Another project's is as absent as one that never was."""
        run = await asyncio.to_thread(self.runs.get, self.request.match_info["run"])
        if run is None or not self.holder.reaches(run.project):
            raise Refused(404, "no such run")
        return run

    def project(self, name: str | None) -> str | None:
        """The one named, or else the token's."""
        if name is not None and not self.holder.reaches(name):
            raise Refused(403, f'this token reaches only the project "{self.holder.project}"')
        return name or self.holder.project


class Route(NamedTuple):
    """The handler's docstring describes it. `query`, `takes` and `gives` are types; the last two may be media types."""

    method: str
    path: str
    handler: Callable[[Call], Awaitable[Any]]
    gives: Any
    takes: Any = None
    query: Any = None
    operator: bool = False
    status: int = 200
