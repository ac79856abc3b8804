"""SIGTERM and SIGINT (§1.8): record the interruption, stop every child group, exit without a word."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from kogen_control.custody import process

_hooks: list[Callable[[str], object]] = []


@contextmanager
def on_signal(hook: Callable[[str], object]) -> Iterator[None]:
    """While the block runs, a signal calls `hook("sigterm")` or `hook("sigint")` before the exit."""
    _hooks.append(hook)
    try:
        yield
    finally:
        _hooks.remove(hook)


def install() -> None:
    signal.signal(signal.SIGINT, _exit)
    signal.signal(signal.SIGTERM, _exit)


def _exit(number: int, _frame: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    for hook in reversed(_hooks):
        with suppress(OSError):
            hook(signal.Signals(number).name.lower())
    process.release()
    os._exit(128 + number)
