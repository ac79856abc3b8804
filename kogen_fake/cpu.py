"""A limit on the CPU time of work that a script dictates, so that one session cannot freeze a shared server.

It is a signal because that is the one thing that interrupts `re`, and so scripts keep the regexes that cases have.
Python delivers signals only to the main thread: in another, there is no limit.
"""

import signal
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_AGAIN_S = 0.05  # the exception is lost if it lands in a finalizer
_working = False


class OutOfTime(Exception):
    pass


def _interrupt(*_: object) -> None:
    if _working:
        raise OutOfTime


@cache
def _listen() -> None:
    """Once and for good: without a handler, a late signal would end the process."""
    signal.signal(signal.SIGPROF, _interrupt)


def within(seconds: float, work: Callable[..., T], *arguments: Any) -> T:
    """Raises OutOfTime at any point of `work`, which therefore must not change what outlives it."""
    global _working
    if threading.current_thread() is not threading.main_thread():
        return work(*arguments)
    _listen()
    signal.setitimer(signal.ITIMER_PROF, seconds, _AGAIN_S)
    try:
        _working = True
        return work(*arguments)
    finally:
        _working = False  # first, since any call gives the handler a turn
        signal.setitimer(signal.ITIMER_PROF, 0)
