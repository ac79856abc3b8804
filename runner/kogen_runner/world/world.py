"""The world of one instance: what its steps act on, and the evidence that its checks read."""

import asyncio
import contextlib
import shutil
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kogen_runner.findings import HarnessError, NoEvidence
from kogen_runner.kogen.layout import Layout
from kogen_runner.suite.case import Case
from kogen_runner.suite.folder import Suite
from kogen_runner.world.git import IDENTITY, Git, find_program
from kogen_runner.world.processes import Custody, Process
from kogen_runner.world.repositories import origin_name
from kogen_runner.world.settings import Settings

if TYPE_CHECKING:
    from kogen_fake import Session

_POLL_S = 0.02
_SETTLING_TURNS = 12  # Of the event loop: a new connection takes about half as many to reach the fake's handler.


def with_env(base: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**base, **changes}.items() if value is not None}


class World:
    def __init__(self, root: Path, case: Case, suite: Suite, settings: Settings, custody: Custody) -> None:
        self.root, self.case, self.suite, self.settings, self.custody = root, case, suite, settings, custody
        self.fixture = case.fixture or ("kt" if suite.manifest.is_kogen else "empty")
        self.folders = {name: root / name for name in ("checkout", "home", "tmp", "stubs", "nowhere")}
        self.folders |= {"case": root, "origin": root / origin_name(case.topology)}
        self.checkout, self.origin = self.folders["checkout"], self.folders["origin"]
        self.kogen = Layout(self.checkout, self.folders["home"], _acceptance_ext(case))
        self.auth_path = root / "auth.json"
        self.argv_log: str | None = None
        """Where the argument-size log is read from; it may hold placeholders."""
        self.session: Session | None = None
        self.earlier_requests: list[dict[str, Any]] = []
        """What the fake forgot when a step reset it. Assertions do not see these, but the final checks do."""
        self.earlier_oauth: list[dict[str, Any]] = []
        self.fake_url = ""
        self.env: dict[str, str] = {}
        """The implementation's environment."""
        self.git = Git(custody, find_program("git", settings.path), {})
        self.variables: dict[str, str] = {}
        self.snapshots: dict[str, dict[str, Any]] = {}
        self.background: dict[str, Process] = {}
        self.commands: list[Process] = []
        """What the steps started, in order."""
        self.last: Process | None = None
        """The last `run` that ended."""
        self.judged: Process | None = None
        """The command that the current step checked, whose output a failure shows."""
        self.started = time.monotonic()
        self._changed = asyncio.Event()
        custody.on_change = self.changed

    @property
    def lacks_mix(self) -> bool:
        return self.fixture == "exunit-hello" and not shutil.which("mix", path=self.settings.path)

    def path(self, path: str, folder: str = "checkout") -> Path:
        return self.folders[folder] / path

    def folder(self, name: str | None) -> Path:
        """A working directory: a folder's name, a path, or the default."""
        name = name or ("nowhere" if self.fixture == "none" else "checkout")
        return self.folders.get(name) or self.path(name)

    @property
    def fake(self) -> "Session":
        if self.session is None:
            raise NoEvidence("the fake", 'a case with "fake": true', "a case without a fake")
        if self.session.dropped:
            raise HarnessError(f"the fake's journal overflowed and dropped {self.session.dropped} records")
        return self.session

    def variable(self, name: str) -> str:
        if name not in self.variables:
            raise NoEvidence(f"the variable {name}", "a value from an earlier step", "none")
        return self.variables[name]

    def process(self, name: str) -> Process:
        if name not in self.background:
            raise HarnessError(f'no command was started in the background as "{name}"')
        return self.background[name]

    def start_shell(self, script: str, cwd: Path, merge: bool = False) -> Process:
        """Starts one of the case's own scripts."""
        names = {"ORIGIN": self.origin, "CHECKOUT": self.checkout, "CASE_DIR": self.root}
        names |= {"STATE_ROOT": self.kogen.state_root, "KOGEN": Path(self.settings.implementation)}
        env = self.env | IDENTITY | {name: str(path) for name, path in names.items()}
        return self.custody.start(["/bin/sh", "-c", script], cwd, env, merge=merge)

    def changed(self) -> None:
        """Something happened that a wait may be waiting for."""
        self._changed.set()

    async def settle(self) -> None:
        """Lets the fake record a request whose sender exited without waiting for the answer."""
        for _ in range(_SETTLING_TURNS if self.session else 0):
            await asyncio.sleep(0)

    async def until(self, holds: Callable[[], Awaitable[bool]], timeout: float) -> bool:
        """Waits for a condition. Gives up early when no process is left that could bring it about."""
        deadline = time.monotonic() + timeout
        while True:
            self._changed.clear()
            if self.custody.deserted:  # A last request may still be on its way through the fake.
                deadline = min(deadline, time.monotonic() + 2 * _POLL_S)
            hopeless = time.monotonic() >= deadline
            if await holds():
                return True
            if hopeless:
                return False
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_POLL_S):  # Files change without telling us.
                    await self._changed.wait()


def _acceptance_ext(case: Case) -> str:
    acceptance = (case.project or {}).get("acceptance")
    if isinstance(acceptance, dict) and isinstance(ext := acceptance.get("ext"), str):
        return ext
    return case.acceptance_ext or ("_test.exs" if case.fixture == "exunit-hello" else ".t.sh")
