"""The terminal log: one line an event, written by a thread so that a full pipe cannot stall the server."""

import json
import os
import threading
import time
from collections import deque
from collections.abc import MutableMapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import msgspec

LogFormat = Literal["text", "json"]
_BACKLOG = 20_000  # events; more are dropped, and counted
_BATCH_S = 0.02


@lru_cache(maxsize=1)
def _clock(second: int) -> str:
    return time.strftime("%H:%M:%S", time.localtime(second))


def _shown(value: Any) -> str:
    """Control characters are escaped, so that a request cannot drive the terminal or forge a line."""
    if type(value) is int or (type(value) is str and value.isprintable() and " " not in value):
        return str(value)
    return repr(value)


def _text(_logger: Any, _method: str, event: MutableMapping[str, Any]) -> str:
    head = f"{_clock(event.pop('time_ms') // 1000)} {event.pop('event')}"
    return " ".join([head, *[f"{name}={_shown(value)}" for name, value in event.items() if value is not None]])


def _json(_logger: Any, _method: str, event: MutableMapping[str, Any]) -> str:
    line = msgspec.json.encode(event).decode()
    return line if line.isprintable() else json.dumps(event)


class Log:
    def __init__(self, log_format: LogFormat, descriptor: int = 1) -> None:
        self._render = _json if log_format == "json" else _text
        self._descriptor = descriptor
        self._events: deque[dict[str, Any]] = deque()
        self._dropped = 0
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._write_batches, name="kogen-fake log", daemon=True)
        self._thread.start()

    def now(self, event: str, **fields: Any) -> None:
        """Write a line before returning."""
        self._write([self._render(None, "info", {"event": event, "time_ms": time.time_ns() // 1_000_000, **fields})])

    def event(self, fields: dict[str, Any]) -> None:
        """`fields` has an `event` and a `time_ms`."""
        if len(self._events) >= _BACKLOG:
            self._dropped += 1
            return
        self._events.append(fields)
        if not self._wake.is_set():
            self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join(timeout=2)

    def _write_batches(self) -> None:
        self._wake.wait()
        self._closing.wait(_BATCH_S)
        import structlog  # slow to load, so it waits until the first request has been answered

        logger = structlog.BoundLogger(structlog.ReturnLogger(), [self._render], {})
        reported = 0
        while True:
            closing = self._closing.wait(_BATCH_S)
            self._wake.clear()
            self._write([logger.info(**self._events.popleft()) for _ in range(len(self._events))])
            if (dropped := self._dropped) > reported:
                self.now("log_lines_dropped", count=dropped - reported)
                reported = dropped
            if closing:
                return
            if not self._closing.is_set():
                self._wake.wait()

    def _write(self, lines: list[str]) -> None:
        data = "\n".join([*lines, ""]).encode(errors="backslashreplace")
        with suppress(OSError):  # nobody reads the log any more
            while data:
                data = data[os.write(self._descriptor, data) :]
