"""Runs in the database. Each change is one transaction that first locks the run, and only while it is active."""

import hashlib
import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

import msgspec

from kogen_fake.validation import InvalidInput
from kogen_runner.results.file import Results
from kogen_runner.results.merge import difference
from kogen_runner.results.model import RESULTS_VERSION, CaseResult, Meta
from kogen_runner.results.words import printable
from kogen_runner.service.database import Database, Transaction
from kogen_runner.service.gate import objections
from kogen_runner.service.model import MIB, Change, Run, State, Submission

ACTIVE_RUNS = 200
"""For one project."""
EVIDENCE_BYTES, STORED_BYTES = 128 * MIB, 256 * MIB
"""Past the first, a run keeps no more evidence. Past the second, it is refused."""
HISTORY = 50
_ACTIVE = "state IN ('queued', 'running')"
_SHOWN = ", ".join(name for name in Run.__struct_fields__ if name != "counts")


class KeyReused(Exception):
    pass


class TooManyRuns(Exception):
    pass


@dataclass
class Runs:
    database: Database

    def create(self, submission: Submission, uploads: dict[str, IO[bytes]], key: str | None) -> tuple[str, bool]:
        """Stores and queues a run. Gives its id, and whether it is new."""
        digests = {name: _digest(file) for name, file in uploads.items()}
        fingerprint = hashlib.sha256(msgspec.json.encode([submission, digests], order="sorted")).hexdigest()
        run, project = secrets.token_hex(8), submission.project
        with self.database.transaction() as execute:
            if not execute(
                "INSERT INTO runs (id, project, revision, idempotency_key, fingerprint, upload_sha256, submission,"
                " created) VALUES (:run, :project, :revision, :key, :fingerprint, :upload, :submission, :now)"
                " ON CONFLICT DO NOTHING RETURNING id",
                run=run,
                project=project,
                revision=submission.revision,
                key=key,
                fingerprint=fingerprint,
                upload=digests["implementation"],
                submission=msgspec.json.encode(submission),
                now=time.time(),
            ):
                sql = "SELECT id, fingerprint FROM runs WHERE project = :project AND idempotency_key = :key"
                [earlier] = execute(sql, project=project, key=key)
                if earlier.fingerprint != fingerprint:
                    raise KeyReused(earlier.id)
                return earlier.id, False
            if len(execute(f"SELECT 1 FROM runs WHERE project = :name AND {_ACTIVE}", name=project)) > ACTIVE_RUNS:
                raise TooManyRuns
            for name, file in uploads.items():
                file.seek(0)
                for part, data in enumerate(iter(lambda: file.read(MIB), b"")):  # noqa: B023
                    sql = "INSERT INTO uploads VALUES (:run, :name, :part, :data)"
                    execute(sql, run=run, name=name, part=part, data=data)
            self.database.enqueue(execute, f"{run}/plan", "plan", run)
        return run, True

    def submission(self, run: str) -> Submission:
        [(data,)] = self.database("SELECT submission FROM runs WHERE id = :run", run=run)
        return msgspec.json.decode(data, type=Submission)

    def download(self, run: str, name: str, file: IO[bytes]) -> bool:
        sql, part = "SELECT data FROM uploads WHERE run = :run AND name = :name AND part = :part", 0
        while rows := self.database(sql, run=run, name=name, part=part):
            file.write(rows[0].data)
            part += 1
        file.seek(0)
        return part > 0

    def is_active(self, run: str) -> bool:
        return bool(self.database(f"SELECT 1 FROM runs WHERE id = :run AND {_ACTIVE}", run=run))

    def attempt_plan(self, run: str) -> int:
        """Counts an attempt, and gives its number: 0 if there is nothing to plan."""
        sql = f"UPDATE runs SET attempts = attempts + 1 WHERE id = :run AND {_ACTIVE} AND total = 0 RETURNING attempts"
        return next((row.attempts for row in self.database(sql, run=run)), 0)

    def plan(self, run: str, cases: list[CaseResult], batches: list[list[str]]) -> None:
        with self.database.transaction() as execute:
            sql = f"UPDATE runs SET total = :total WHERE id = :run AND {_ACTIVE} AND total = 0 RETURNING id"
            if execute(sql, run=run, total=len(cases)):
                for position, case in enumerate(cases):
                    sql = "INSERT INTO cases (run, id, position, result) VALUES (:run, :id, :position, :result)"
                    execute(sql, run=run, id=case.id, position=position, result=msgspec.json.encode(case))
                for number, ids in enumerate(batches):
                    self.database.enqueue(execute, f"{run}/{number:05}", "batch", run, ids)

    def unfinished(self, run: str, ids: list[str]) -> list[tuple[CaseResult, int]]:
        """As the plan gave them, each with the number of its attempts."""
        sql = "SELECT result, attempts FROM cases WHERE run = :run AND id IN :ids AND status IS NULL ORDER BY position"
        return [(_case(row.result), row.attempts) for row in self.database(sql, run=run, ids=ids)]

    def attempt(self, run: str, ids: list[str], worker: str) -> None:
        with self.database.transaction() as execute:
            execute("UPDATE runs SET state = 'running' WHERE id = :run AND state = 'queued'", run=run)
            sql = "UPDATE cases SET attempts = attempts + 1, worker = :worker WHERE run = :run AND id IN :ids"
            execute(sql, run=run, ids=ids, worker=worker)

    def forgive(self, run: str, worker: str) -> None:
        """A worker that was asked to stop was not killed by its cases."""
        sql = "UPDATE cases SET attempts = attempts - 1 WHERE run = :run AND worker = :worker AND status IS NULL"
        self.database(sql, run=run, worker=worker)

    def describe(self, run: str, meta: Meta) -> None:
        """Keeps the first batch's meta line, and refuses a later one that is not of the same run."""
        with self.database.transaction() as execute:
            for (first,) in execute(
                "UPDATE runs SET meta = COALESCE(meta, :meta), suite_digest = COALESCE(suite_digest, :suite),"
                " implementation_sha256 = COALESCE(implementation_sha256, :implementation),"
                " platform = COALESCE(platform, :platform) WHERE id = :run RETURNING meta",
                run=run,
                meta=msgspec.json.encode(meta),
                suite=printable(meta.suite_digest or "")[:64],
                implementation=printable(meta.implementation_sha256 or "")[:64],
                platform=printable(meta.platform)[:200],
            ):
                if problem := difference(msgspec.json.decode(first, type=Meta), meta):
                    raise InvalidInput("", f"the workers are not alike: one has {problem}")

    def record(self, run: str, case: CaseResult, evidence: bytes | None = None) -> None:
        """A case's first verdict is its only one. The run's last decides the gate."""
        result = msgspec.json.encode(case)
        with self.database.transaction() as execute:
            sql = f"UPDATE runs SET done = done WHERE id = :run AND {_ACTIVE} RETURNING done, total, stored_bytes"
            for done, total, stored in execute(sql, run=run):
                evidence = evidence if stored < EVIDENCE_BYTES else None
                if (stored := stored + len(result) + len(evidence or b"")) > STORED_BYTES:
                    raise InvalidInput("", f"its results are larger than {STORED_BYTES // MIB} MiB")
                if not execute(
                    "UPDATE cases SET finished = :finished, status = :status, result = :result, evidence = :evidence"
                    " WHERE run = :run AND id = :id AND status IS NULL RETURNING id",
                    run=run,
                    id=case.id,
                    finished=done + 1,
                    status=case.status,
                    result=result,
                    evidence=evidence,
                ):
                    return
                execute(
                    "UPDATE runs SET done = done + 1, stored_bytes = :stored WHERE id = :run", run=run, stored=stored
                )
                if done + 1 == total:
                    _end(execute, run, "finished", "")

    def end(self, run: str, state: State, reason: str) -> None:
        with self.database.transaction() as execute:
            _end(execute, run, state, reason)

    def get(self, run: str) -> Run | None:
        return next(iter(self._select("id = :run", run=run)), None)

    def latest(self, project: str | None, before: float, limit: int) -> list[Run]:
        where = f"{'project = :project AND' if project else ''} created < :before ORDER BY created DESC LIMIT :limit"
        return self._select(where, project=project, before=before, limit=limit)

    def _select(self, where: str, **values: Any) -> list[Run]:
        rows = self.database(f"SELECT {_SHOWN} FROM runs WHERE {where}", **values)
        counts: dict[str, dict[str, int]] = defaultdict(dict)
        sql = "SELECT run, status, COUNT(*) FROM cases WHERE run IN :ids AND status IS NOT NULL GROUP BY run, status"
        for run, status, count in self.database(sql, ids=[row.id for row in rows]):
            counts[run][status] = count
        return [Run(**row._asdict() | {"green": bool(row.green)}, counts=counts[row.id]) for row in rows]

    def finished_after(self, run: str, count: int) -> Sequence[Any]:
        """The number and result of each case that finished after the first `count`."""
        sql = "SELECT finished, result FROM cases WHERE run = :run AND finished > :count ORDER BY finished"
        return self.database(sql, run=run, count=count)

    def results(self, run: str) -> Results:
        with self.database.transaction() as execute:
            return _results(execute, run)

    def with_evidence(self, run: str) -> set[str]:
        return {
            row.id for row in self.database("SELECT id FROM cases WHERE run = :run AND evidence IS NOT NULL", run=run)
        }

    def evidence(self, run: str, case: str) -> bytes | None:
        rows = self.database("SELECT evidence FROM cases WHERE run = :run AND id = :id", run=run, id=case)
        return rows[0].evidence if rows else None

    def history(self, project: str, before: float, limit: int) -> list[Change]:
        """Newest first. A case is compared with its last verdict in up to HISTORY runs before these."""
        runs, changes = self.latest(project, before, limit + HISTORY), []
        passed: dict[str, bool] = {}
        for run in reversed(runs):
            changes.append(change := Change(run, [], []))
            sql = "SELECT id, status FROM cases WHERE run = :run AND status IN :judged ORDER BY position"
            for case, status in self.database(sql, run=run.id, judged=["pass", "fail", "error"]):
                if passed.get(case, status == "pass") != (status == "pass"):
                    (change.fixed if status == "pass" else change.broke).append(case)
                passed[case] = status == "pass"
        return changes[::-1][:limit]

    def expire(self, ended_before: float) -> int:
        expired = self.database("SELECT id FROM runs WHERE ended < :time", time=ended_before)
        for (run,) in expired:
            work = self.database.queue.list_workflows(workflow_id_prefix=f"{run}/", load_input=False, load_output=False)
            self.database.queue.delete_workflows([workflow.workflow_id for workflow in work])
            self.database("DELETE FROM runs WHERE id = :run", run=run)
        return len(expired)


def _digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _case(data: bytes) -> CaseResult:
    return msgspec.json.decode(data, type=CaseResult)


def _results(execute: Transaction, run: str) -> Results:
    [(stored, state)] = execute("SELECT meta, state FROM runs WHERE id = :run", run=run)
    rows = execute("SELECT id, status, result FROM cases WHERE run = :run ORDER BY position", run=run)
    meta = msgspec.json.decode(stored, type=Meta) if stored else Meta(results_version=RESULTS_VERSION)
    meta.selected, meta.complete = [row.id for row in rows], state == "finished"
    return Results(meta, [_case(row.result) for row in rows if row.status])


def _end(execute: Transaction, run: str, state: State, reason: str) -> None:
    """The uploads and the values of `env`, which may be secrets, are not kept."""
    sql = f"UPDATE runs SET state = :state, ended = :now WHERE id = :run AND {_ACTIVE} RETURNING submission"
    for (data,) in execute(sql, run=run, state=state, now=time.time()):
        submission = msgspec.json.decode(data, type=Submission)
        submission.env = dict.fromkeys(submission.env, "")
        reasons = objections(_results(execute, run), submission) if state == "finished" else [reason]
        execute(
            "UPDATE runs SET green = :green, reason = :reason, submission = :submission WHERE id = :run",
            run=run,
            green=not reasons,
            reason=printable("; ".join(reasons)[:2000]),
            submission=msgspec.json.encode(submission),
        )
        execute("DELETE FROM uploads WHERE run = :run", run=run)
