"""A worker: takes one piece of work at a time from the DBOS queue, and does it in a sandbox.

A run is one `plan`, which selects its cases, and then a `batch` for each few of them. Either can be done again at any
point, since it starts from what the database holds.
"""

import contextlib
import math
import multiprocessing
import os
import secrets
import signal
import socket
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, NoReturn

import sqlalchemy as sa
import structlog
from dbos import DBOS

from kogen_fake.validation import InvalidInput
from kogen_runner.results.model import CaseResult, Counts, Failure, InstanceResult
from kogen_runner.results.words import show
from kogen_runner.service import log
from kogen_runner.service.database import APPLICATION, QUEUE, WORKFLOW_VERSION, Database, Unreachable
from kogen_runner.service.inside import Message
from kogen_runner.service.liveness import BEAT_S, Liveness, count_workers
from kogen_runner.service.runs import Runs
from kogen_runner.service.sandbox import Sandbox, Stopped
from kogen_runner.suite.shards import split

ATTEMPTS = 3
BATCH_CASES = 32
MAX_CASES = 20_000
_log = structlog.get_logger()


class _NotOurs(Exception):
    """The run has ended, or this worker was taken for dead and another has the work."""


@dataclass
class Worker:
    runs: Runs
    sandbox: Sandbox
    name: str
    stopping: threading.Event
    run: str = ""
    """The run whose cases it is running."""

    def plan(self, run: str) -> None:
        if not (attempt := self.runs.attempt_plan(run)):
            return
        if attempt > ATTEMPTS:
            self.runs.end(run, "lost", f"{ATTEMPTS} workers died while they examined its upload")
            return
        try:
            with self._messages(run, None) as messages:
                cases = next(messages).plan or []
        except Stopped as stopped:
            raise InvalidInput("its upload could not be examined", str(stopped)) from None
        if not 0 < len(cases) <= MAX_CASES:
            raise InvalidInput("", f"it selects {len(cases)} cases, and the limit is {MAX_CASES}")
        for case_id, count in Counter(case.id for case in cases).items():
            if count > 1 or len(case_id) > 300 or not case_id.isprintable():
                raise InvalidInput("", f"the case id {show(case_id)} is used twice, too long or not printable")
        count = max(math.ceil(len(cases) / BATCH_CASES), min(len(cases), count_workers(self.runs.database)))
        self.runs.plan(run, cases, split([case.id for case in cases], count, {}))

    def batch(self, run: str, ids: list[str]) -> None:
        """First all together. What is then left runs one by one, so that only a guilty case takes the blame."""
        unfinished = self.runs.unfinished(run, ids)
        if len(unfinished) > 1 and not any(attempts for _, attempts in unfinished):
            with contextlib.suppress(Stopped):
                self._attempt(run, [case.id for case, _ in unfinished])
        for case, attempts in self.runs.unfinished(run, ids):
            try:
                if attempts >= ATTEMPTS:
                    raise Stopped(f"its worker died in each of {ATTEMPTS} attempts")
                self._attempt(run, [case.id])
            except Stopped as stopped:
                while self.stopping.is_set():  # The signal may have hit the sandbox too. That is no verdict.
                    time.sleep(1)
                self.runs.record(run, _as_error(case, f"the service could not judge this case: {stopped}"))

    def _attempt(self, run: str, ids: list[str]) -> None:
        self._still_ours(run)
        self.runs.attempt(run, ids, self.name)
        self.run, awaited, described = run, set(ids), False
        with self._messages(run, ids) as messages:
            while awaited:
                message = next(messages)
                if message.meta and not described:
                    self.runs.describe(run, message.meta)
                    described = True
                elif message.case and message.case.id in awaited:
                    self.runs.record(run, message.case, message.evidence)
                    awaited.remove(message.case.id)
                    _log.info("case", run=run, case=message.case.id, status=message.case.status)
                else:
                    raise Stopped("the sandbox sent a result that was not asked for")

    @contextlib.contextmanager
    def _messages(self, run: str, ids: list[str] | None) -> Iterator[Iterator[Message]]:
        with tempfile.TemporaryFile() as implementation, tempfile.TemporaryFile() as suite:
            self.runs.download(run, "implementation", implementation)
            uploads: dict[str, IO[bytes]] = {"implementation": implementation}
            if self.runs.download(run, "suite", suite):
                uploads["suite"] = suite
            messages = self.sandbox.messages(self.runs.submission(run), uploads, ids, lambda: self._still_ours(run))
            with contextlib.closing(messages):
                yield map(_unless_refusal, messages)

    def _still_ours(self, run: str) -> None:
        status = DBOS.get_workflow_status(DBOS.workflow_id or "")
        if not (status and (status.status, status.executor_id) == ("PENDING", self.name) and self.runs.is_active(run)):
            raise _NotOurs

    def patiently(self, run: str, work: Callable[[], None]) -> None:
        """Whatever goes wrong, the run is not left waiting for work that nobody does."""
        while True:
            try:
                try:
                    work()
                except _NotOurs:
                    pass
                except InvalidInput as error:
                    self.runs.end(run, "refused", str(error))
                except Unreachable:
                    raise
                except Exception as error:
                    _log.exception("work_failed", run=run)
                    self.runs.end(run, "lost", f"a worker failed with {type(error).__name__}; its log has the rest")
                return
            except Unreachable as error:
                _log.warning("database_unreachable", error=str(error))
                time.sleep(BEAT_S)


def _unless_refusal(message: Message) -> Message:
    if message.refusal is not None:
        raise InvalidInput("", message.refusal)
    return message


def _as_error(case: CaseResult, why: str) -> CaseResult:
    case.status, case.instances = "error", Counts(total=1, errors=1)
    case.details, case.failures = [InstanceResult(None, error=why)], [Failure(None, harness_error=why)]
    return case


def work(url: sa.URL, sandbox: Sandbox, dead_after: float, log_format: str) -> NoReturn:
    """Works until a signal stops it, or the server that started it ends."""
    log.configure(log_format)
    stop, parent = threading.Event(), multiprocessing.parent_process()
    database, name = Database(url), f"{socket.gethostname()}-{secrets.token_hex(4)}"
    worker, liveness = Worker(Runs(database), sandbox, name, stop), Liveness(database, name, dead_after)

    def perform(run: str, task: Callable[[], None]) -> None:
        DBOS.run_step({"name": "work"}, lambda: worker.patiently(run, task))
        DBOS.wake_queue(QUEUE)

    @DBOS.workflow(name="plan", max_recovery_attempts=None)
    def plan(run: str) -> None:
        perform(run, lambda: worker.plan(run))

    @DBOS.workflow(name="batch", max_recovery_attempts=None)
    def batch(run: str, ids: list[str]) -> None:
        perform(run, lambda: worker.batch(run, ids))

    DBOS(
        config={
            "name": APPLICATION,
            "application_version": WORKFLOW_VERSION,
            "executor_id": name,
            "system_database_url": database.url,
            "system_database_engine": database.engine,
            "run_migrations": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    liveness.beat()
    _log.info("working", worker=name, pid=os.getpid(), confined=not sandbox.unconfined)
    while not stop.wait(BEAT_S) and (parent is None or parent.is_alive()):
        try:
            liveness.beat()
        except Unreachable as error:
            _log.warning("database_unreachable", error=str(error))
    with contextlib.suppress(*Unreachable):
        worker.runs.forgive(worker.run, name)
        liveness.leave()
    os._exit(0)  # The sandbox ends with this process, and its work goes back to the queue.
