"""The shared fake. Each project has one of its own, of which only the named sessions can be reached."""

import secrets
from typing import Any

from aiohttp import web

import kogen_fake
from kogen_runner.service.call import Call, Route
from kogen_runner.service.tokens import Holder

SESSIONS = 1000
"""For one project."""
IDLE_S = 3600.0
_JOURNAL_BYTES = 16 << 20


class Sessions:
    def __init__(self, public_url: str | None) -> None:
        self._public_url, self._token = public_url, secrets.token_hex(32)
        self._fakes: dict[str, kogen_fake.Router] = {}
        self.route = Route("POST", "/api/sessions", self.create_session, dict[str, str], dict[str, Any], status=201)

    def __len__(self) -> int:
        return sum(len(fake.registry) for fake in self._fakes.values())

    async def create_session(self, call: Call) -> web.StreamResponse:
        """Make a session of the fake. The body and the answer are those of its `POST /_fake/sessions`."""
        if (project := call.holder.project or "") not in self._fakes:
            session = kogen_fake.Session(stream="full", journal_bytes=_JOURNAL_BYTES)
            registry = kogen_fake.Registry(session, SESSIONS, IDLE_S)
            self._fakes[project] = kogen_fake.Router(
                session,
                registry,
                kogen_fake.Monitor(None, registry),
                inspection=True,
                token=self._token,
                public_url=self._public_url,
                allow_side_effects=False,
            )
        return await self._fakes[project].route(self._permitted(call.request).clone(rel_url="/_fake/sessions"))

    def project_of(self, session_id: str) -> str | None:
        return next((project for project, fake in self._fakes.items() if fake.registry.use(session_id)), None)

    async def answer(self, request: web.Request, project: str, holder: Holder | None) -> web.StreamResponse:
        """The fake refuses inspection unless the caller's token is exchanged for its own."""
        return await self._fakes[project].route(
            self._permitted(request) if holder and holder.reaches(project) else request
        )

    def _permitted(self, request: web.Request) -> web.Request:
        headers = request.headers.copy()
        headers["Authorization"] = f"Bearer {self._token}"
        return request.clone(headers=headers)

    def expire(self) -> None:
        for fake in self._fakes.values():
            fake.registry.expire()
