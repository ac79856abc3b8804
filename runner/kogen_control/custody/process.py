"""Process custody (§5.1): every child has its own session, a deadline, and no life after Kogen's.

The last guarantee must hold after `kill -9`, so one forked watchdog knows the live groups. It reads a pipe
that only Kogen holds, and stops them when the pipe closes.
"""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from kogen_control.common import now_ms, read, since_ms

DEFAULT_TIMEOUT_S = 120.0
TERM_GRACE_S = 0.2
TAIL_BYTES = 16_384
PARSED_BYTES = 4 << 20
START_TIME_TOLERANCE_MS = 2000

_watchdog: tuple[int, int] | None = None  # its pid, and our end of the pipe


class Result(NamedTuple):
    exit_status: int | None
    timed_out: bool
    log: str
    duration_ms: int

    @property
    def unavailable(self) -> bool:
        return self.exit_status in (126, 127)

    def output(self, limit: int = PARSED_BYTES) -> str:
        """The end of the log."""
        with suppress(OSError), open(self.log, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - limit, 0))
            return file.read().decode(errors="replace")
        return ""

    def tail(self, lines: int) -> list[str]:
        return self.output(TAIL_BYTES).splitlines()[-lines:]


def run(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    log: str,
    timeout_s: float = DEFAULT_TIMEOUT_S,
    confine: Callable[[], None] | None = None,
) -> Result:
    """Run a command with its output in a log file, so that the deadline does not depend on the output."""
    watchdog_pid()
    started = time.monotonic()
    with open(log, "wb") as out:
        try:
            child = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
                preexec_fn=confine,
            )
        except OSError as error:
            out.write(f"{argv[0]}: {error.strerror}\n".encode(errors="replace"))
            return Result(127 if isinstance(error, FileNotFoundError) else 126, False, log, 0)
    _tell(child.pid)
    timed_out = not _exits_within(child, timeout_s)
    _end(child)
    status = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return Result(None if timed_out else status, timed_out, log, since_ms(started))


def capture(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: bytes = b"", timeout_s: float = DEFAULT_TIMEOUT_S
) -> tuple[int, bytes, bytes]:
    """Run one of Kogen's own helpers (git, mise) and return its exit status, stdout and stderr."""
    watchdog_pid()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as child:
        _tell(child.pid)
        try:
            out, err = child.communicate(stdin, timeout_s)
        except subprocess.TimeoutExpired:
            out, err = b"", b"timed out"
        _end(child)
    return child.returncode, out, err


def _exits_within(child: "subprocess.Popen[bytes]", timeout_s: float) -> bool:
    with suppress(AttributeError, OSError), open(os.pidfd_open(child.pid), "rb", buffering=0) as exited:
        # Linux can wake us at the exit itself; `wait` polls.
        timeout_s = 1 if select.select([exited], [], [], timeout_s)[0] else 0
    with suppress(subprocess.TimeoutExpired):
        child.wait(timeout_s)
    return child.returncode is not None


def _end(child: "subprocess.Popen[bytes]") -> None:
    """Stop what is left of the child's group, also after a normal exit."""
    stop_groups([child.pid], reap=child.poll)
    child.wait()
    _tell(-child.pid)


def stop_groups(groups: Iterable[int], reap: Callable[[], object] = lambda: None) -> None:
    """TERM, a grace period, then KILL."""
    live = [group for group in groups if _signal_group(group, signal.SIGTERM)]
    deadline = time.monotonic() + TERM_GRACE_S
    while live and time.monotonic() < deadline:
        time.sleep(0.005)
        reap()
        live = [group for group in live if _signal_group(group, 0)]
    for group in live:
        _signal_group(group, signal.SIGKILL)


def _signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def watchdog_pid() -> int:
    """Start the watchdog unless it runs."""
    global _watchdog
    if _watchdog is None:
        theirs, ours = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                _watch(theirs)
            finally:
                os._exit(0)
        os.close(theirs)
        _watchdog = (pid, ours)
    return _watchdog[0]


def _watch(pipe: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.setsid()
    os.dup2(pipe, 0)
    os.closerange(1, 1024)
    groups: set[int] = set()
    with open(0, "rb") as lines:
        for group in map(int, lines):
            if group > 0:
                groups.add(group)
            else:
                groups.discard(-group)
    stop_groups(groups)


def _tell(group: int) -> None:
    """A positive number puts a group in the watchdog's care, and its negative takes it out."""
    if _watchdog:
        os.write(_watchdog[1], b"%d\n" % group)


def release() -> None:
    """Stop every live child group, and the watchdog with them."""
    global _watchdog
    if _watchdog:
        (pid, pipe), _watchdog = _watchdog, None
        os.close(pipe)
        os.waitpid(pid, 0)


def started_ms(pid: int) -> int | None:
    """When a live process started; None for a dead one. Without /proc, a live one started at 0."""
    if pid <= 0:
        return None
    if stat := read(f"/proc/{pid}/stat"):
        fields = stat.rpartition(b")")[2].split()
        age_s = time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
        return None if fields[0] in (b"Z", b"X") else now_ms() - int(age_s * 1000)
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return None
    except PermissionError:
        pass
    return 0


def is_alive(pid: int, since: int | None = None) -> bool:
    """Whether `pid` lives and, given a start time, is still the same process (§3.10)."""
    started = started_ms(pid)
    if started is None:
        return False
    return not started or since is None or abs(started - since) <= START_TIME_TOLERANCE_MS
