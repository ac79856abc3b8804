"""The budget clock (§3.4, §4.5). Backoff waits and pauses do not count against a wall."""

import threading
import time

from kogen_control.common import scaled

# At a small time scale a tenth of a second stands for many. The two deadlines that a healthy stream may run
# close to, the idle gap and the plan's wall, allow this much real time for a busy host. So does the resend after
# a timeout, since a case may hold a reply back in order to inspect or kill the Build meanwhile.
SCHEDULING_GRACE_S = 0.2


class Clock:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._paused_s = 0.0
        self._paused_until = 0.0
        self._lock = threading.Lock()

    def paused_s(self) -> float:
        with self._lock:
            return self._paused_s - max(self._paused_until - time.monotonic(), 0)

    def used_s(self) -> float:
        return time.monotonic() - self._started - self.paused_s()

    def pause(self, ms: float, grace_s: float = 0) -> None:
        """Sleep with the clock stopped. Pauses of parallel rungs that overlap count once."""
        seconds = scaled(ms) + grace_s
        with self._lock:
            now = time.monotonic()
            self._paused_s += max(now + seconds - max(now, self._paused_until), 0)
            self._paused_until = max(self._paused_until, now + seconds)
        time.sleep(seconds)


class Wall:
    """A stretch of the clock that starts now. `ms` is unscaled."""

    def __init__(self, clock: Clock, ms: int, grace_s: float = 0) -> None:
        self.ms = ms
        self._clock = clock
        self._end = clock.used_s() + scaled(ms) + grace_s

    def left_s(self) -> float:
        return self._end - self._clock.used_s()

    @property
    def spent(self) -> bool:
        return self.left_s() <= 0

    def stage(self, cap_ms: int, grace_s: float = 0) -> "Wall":
        """The time remaining, capped."""
        return Wall(self._clock, max(min(cap_ms, round(self.left_s() / scaled(1))), 0), grace_s)


class WallReached(Exception):
    """The wall ended while a request was healthy, or before it began."""
