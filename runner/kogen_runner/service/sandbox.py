"""The worker's side of a sandbox: starts it, holds it to its limits, and trusts nothing that it says."""

import contextlib
import importlib.util
import os
import select
import signal
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import msgspec
import psutil

from kogen_fake.validation import InvalidInput
from kogen_runner.service import jail
from kogen_runner.service.inside import UNCONFINED_HOME, Message, Order
from kogen_runner.service.model import MIB, Submission
from kogen_runner.suite.folder import BUNDLED
from kogen_runner.world.folders import remove

MESSAGE_BYTES = 16 * MIB
_TICK_S = 0.25
_STOP_S = 15
_SYSTEM = ["/bin", "/lib", "/lib32", "/lib64", "/sbin", "/usr", "/etc/alternatives", "/etc/ld.so.cache"]
_SYSTEM += ["/etc/os-release", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"]
_PACKAGES = ("kogen_control", "kogen_fake", "kogen_runner")


class Stopped(Exception):
    """The sandbox ended, or had to be ended. Says why."""


@dataclass
class Sandbox:
    """The values of the worker's flags."""

    jobs: int
    unconfined: bool
    expose: tuple[Path, ...]
    case_timeout: float
    memory_mib: int
    disk_mib: int
    processes: int

    @cached_property
    def _imports(self) -> list[Path]:
        specs = filter(None, map(importlib.util.find_spec, _PACKAGES))
        return [Path(spec.origin).parent for spec in specs if spec.origin]

    @cached_property
    def _exposed(self) -> list[Path]:
        python = [sys.prefix, sys.base_prefix, *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
        paths = {Path(path).absolute() for path in (*_SYSTEM, *python)}
        paths |= {path.absolute() for path in (*self._imports, BUNDLED, *self.expose)}
        paths.add(Path(sys.executable).resolve().parents[1])
        return [path for path in paths if path.exists() and paths.isdisjoint(path.parents)]

    def _shows(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) or path.is_relative_to(folder.resolve()) for folder in self._exposed)

    def _command(self, *arguments: str) -> list[str]:
        spec = jail.Spec(list(map(str, self._exposed)), self.disk_mib * MIB, self.processes)
        confine = [sys.executable, "-P", "-m", jail.__name__, msgspec.json.encode(spec).decode()]
        return [*([] if self.unconfined else confine), sys.executable, "-P", *arguments]

    def _environment(self, home: str) -> dict[str, str]:
        path = [folder for folder in os.get_exec_path() if self.unconfined or self._shows(Path(folder))]
        return {
            "PATH": os.pathsep.join(path),
            "HOME": home,
            "LANG": "C.UTF-8",
            "PYTHONUSERBASE": site.getuserbase(),
        }

    def check(self, private: list[Path]) -> None:
        """Refuses unless a sandbox can be made here, which does not show the `private` paths."""
        if self.unconfined:
            return
        for path in private:
            if self._shows(path.resolve()):
                raise InvalidInput(str(path), "lies in a folder that submitted code can read; move it")
        trial = "import subprocess, kogen_runner.service.inside; subprocess.run(['git', '--version'], check=True)"
        why = "only Linux has the namespaces for it"
        if sys.platform == "linux":
            done = subprocess.run(self._command("-c", trial), env=self._environment(jail.HOME), capture_output=True)
            if done.returncode == 0:
                return
            why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InvalidInput(
            "",
            f"this host cannot confine submitted code ({why}). It needs git, and user namespaces, which Docker's "
            "default profiles deny. With --unconfined, every submitter can act as this user.",
        )

    def messages(
        self, submission: Submission, uploads: dict[str, IO[bytes]], cases: list[str] | None, tick: Callable[[], None]
    ) -> Generator[Message, None, None]:
        """Ends by raising Stopped, unless it is closed first. `tick` is called often, and may raise to stop it."""
        descriptors = {name: file.fileno() for name, file in uploads.items()}
        order = Order(submission, descriptors, cases, self.jobs, self.disk_mib * MIB)
        with contextlib.ExitStack() as stack:
            home = tempfile.mkdtemp(prefix=UNCONFINED_HOME, dir="/var/tmp") if self.unconfined else None
            if home:
                stack.callback(remove, Path(home))
            process = subprocess.Popen(
                self._command("-m", "kogen_runner.service.inside"),
                cwd=home,
                env=self._environment(home or jail.HOME),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=list(descriptors.values()),
                start_new_session=True,
            )
            stack.enter_context(process)
            stack.callback(self._end, process)
            assert process.stdin
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(msgspec.json.encode(order) + b"\n")
                process.stdin.flush()
            for line in self._lines(process, tick):
                try:
                    yield msgspec.json.decode(line, type=Message)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    raise Stopped("the sandbox sent something that is not a result") from None

    def _lines(self, process: "subprocess.Popen[bytes]", tick: Callable[[], None]) -> Iterator[bytearray]:
        assert process.stdout and process.stderr
        pipes, pending, said = [process.stdout, process.stderr], bytearray(), b""
        heard = ticked = time.monotonic()
        while pipes:
            for pipe in select.select(pipes, [], [], _TICK_S)[0]:
                if not (chunk := os.read(pipe.fileno(), MIB)):
                    pipes.remove(pipe)
                elif pipe is process.stderr:
                    said = (said + chunk)[-500:]
                else:
                    pending += chunk
                    if b"\n" in chunk:
                        *lines, pending = pending.split(b"\n")
                        yield from lines
                        heard = time.monotonic()
            if len(pending) > MESSAGE_BYTES:
                raise Stopped(f"its result is larger than {MESSAGE_BYTES // MIB} MiB")
            if time.monotonic() - ticked >= _TICK_S:
                tick()
                if _resident_bytes(process.pid) > self.memory_mib * MIB:
                    raise Stopped(f"it used more than the worker's limit of {self.memory_mib} MiB of memory")
                if (ticked := time.monotonic()) - heard > self.case_timeout:
                    raise Stopped(f"it gave no result within the worker's limit of {self.case_timeout:g} s")
        raise Stopped(said.decode(errors="replace").strip() or "the sandbox was killed")

    def _end(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()
        if self.unconfined:  # Only the runner knows what it started, so it gets time to clear up.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_S)
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _resident_bytes(pid: int) -> int:
    total = 0
    for process in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total
