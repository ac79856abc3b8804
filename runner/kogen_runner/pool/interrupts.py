"""Runs a coroutine so that Ctrl-C and SIGTERM let it clear up."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any


def run_until_signalled(work: Coroutine[Any, Any, None]) -> int:
    """0 if the work finished, or else the exit status for the signal that stopped it."""
    received: list[int] = []

    async def main() -> None:
        task = asyncio.ensure_future(work)

        def stop(number: int) -> None:
            if not received:  # A second signal must not cut the clearing up short.
                received.append(number)
                task.cancel()

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
        await task

    try:
        asyncio.run(main())
    except asyncio.CancelledError:
        return 128 + received[0]
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
    return 0
