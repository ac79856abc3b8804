"""A session's `side_effect_sh` runs: started for a request, and never cancelled because its client hung up."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from kogen_fake import limits

Executor = Callable[[str], Awaitable[tuple[int, str]]]
OUTPUT_CHARS = 2000


class SideEffects:
    def __init__(self, executor: Executor | None) -> None:
        self.executor = executor
        self.log: deque[dict[str, Any]] = deque(maxlen=limits.LOG_ENTRIES)
        self._running: set[asyncio.Task[None]] = set()

    def start(self, step_id: str, script: str) -> tuple[asyncio.Task[None], dict[str, Any]]:
        """The running effect, and its entry in the log."""
        entry = {"step": step_id, "exit": None, "output": "", "client_gone": False}
        self.log.append(entry)
        task = asyncio.create_task(self._run(script, entry))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task, entry

    async def _run(self, script: str, entry: dict[str, Any]) -> None:
        assert self.executor is not None, "a session without an executor refuses such steps"
        try:
            status, output = await self.executor(script)
        except Exception as error:  # the log is where a failed effect is looked for
            status, output = -1, f"could not run: {error!r}"
        entry.update(exit=status, output=output[-OUTPUT_CHARS:])

    def cancel(self) -> list[asyncio.Task[None]]:
        return [task for task in self._running if task.cancel()]
