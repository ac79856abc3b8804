"""The service's database, SQLite or PostgreSQL: its schema and migrations, and the DBOS queue that shares it."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient

from kogen_fake.validation import InvalidInput

APPLICATION = "kogen-conformance"
QUEUE = "runs"
WORKFLOW_VERSION = "1"
"""Workers take only the queued work of this version. Change it only with a way to finish the older work."""
_MIGRATION_LOCK = 0x6B6F67656E

# The schema's version is the number of these that were applied. Add to the end, and never change one.
MIGRATIONS = [
    """
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, project TEXT NOT NULL, revision TEXT NOT NULL,
        idempotency_key TEXT, fingerprint TEXT NOT NULL, upload_sha256 TEXT NOT NULL,
        submission BYTEA NOT NULL, meta BYTEA,
        implementation_sha256 TEXT, suite_digest TEXT, platform TEXT,
        state TEXT NOT NULL DEFAULT 'queued', green BOOLEAN NOT NULL DEFAULT FALSE, reason TEXT NOT NULL DEFAULT '',
        created DOUBLE PRECISION NOT NULL, ended DOUBLE PRECISION,
        attempts INTEGER NOT NULL DEFAULT 0, total INTEGER NOT NULL DEFAULT 0, done INTEGER NOT NULL DEFAULT 0,
        stored_bytes BIGINT NOT NULL DEFAULT 0,
        UNIQUE (project, idempotency_key));
    CREATE INDEX runs_by_project ON runs (project, created);
    CREATE INDEX runs_by_age ON runs (created);
    CREATE TABLE uploads (
        run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, name TEXT NOT NULL, part INTEGER NOT NULL,
        data BYTEA NOT NULL,
        PRIMARY KEY (run, name, part));
    CREATE TABLE cases (
        run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, id TEXT NOT NULL, position INTEGER NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0, worker TEXT,
        finished INTEGER, status TEXT, result BYTEA, evidence BYTEA,
        PRIMARY KEY (run, id));
    CREATE INDEX cases_by_finish ON cases (run, finished);
    CREATE TABLE tokens (
        id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, project TEXT, created DOUBLE PRECISION NOT NULL);
    CREATE TABLE workers (id TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL)
    """,
]

Unreachable = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
"""The errors that waiting may cure."""


class Transaction:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    def __call__(self, sql: str, /, **values: Any) -> Sequence[Any]:
        """The rows that the statement gives. A list stands for the right side of an IN."""
        lists: list[sa.BindParameter[Any]] = [
            sa.bindparam(name, expanding=True) for name, value in values.items() if isinstance(value, list)
        ]
        result = self.connection.execute(sa.text(sql).bindparams(*lists), values)
        return result.all() if result.returns_rows else []


class Database:
    def __init__(self, url: sa.URL) -> None:
        """Connects, and brings the schema up to date."""
        self._sqlite = url.get_backend_name() == "sqlite"
        self.url = url.render_as_string(hide_password=False)
        self.engine = sa.create_engine(
            url,
            pool_pre_ping=not self._sqlite,
            hide_parameters=True,
            connect_args={"timeout": 60, "isolation_level": "IMMEDIATE"} if self._sqlite else {"connect_timeout": 10},
        )
        if self._sqlite:
            sa.event.listen(self.engine, "connect", lambda raw, _: raw.execute("PRAGMA foreign_keys = ON"))
        try:
            self._migrate()
        except sa.exc.DBAPIError as error:
            raise InvalidInput(str(url.set(query={})), f"cannot use this database: {error.orig}") from None
        self.queue = DBOSClient(
            system_database_engine=self.engine, application_name=APPLICATION, retry_connection_errors=False
        )
        self.queue.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.2)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """One that reads and then writes must start with a write, which takes the lock in both databases."""
        with self.engine.begin() as connection:
            yield Transaction(connection)

    def __call__(self, sql: str, /, **values: Any) -> Sequence[Any]:
        with self.transaction() as execute:
            return execute(sql, **values)

    def enqueue(self, execute: Transaction, name: str, workflow: str, *arguments: object) -> None:
        """The work is queued if, and only if, the transaction commits."""
        self.queue.enqueue_in_transaction(
            execute.connection,
            {"queue_name": QUEUE, "workflow_name": workflow, "workflow_id": name, "app_version": WORKFLOW_VERSION},
            *arguments,
        )

    def _migrate(self) -> None:
        with self.transaction() as execute:
            if self._sqlite:
                execute("PRAGMA journal_mode = WAL")
            execute("BEGIN IMMEDIATE" if self._sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            execute("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER PRIMARY KEY)")
            [(version,)] = execute("SELECT COALESCE(MAX(version), 0) FROM schema_version")
            if version > len(MIGRATIONS):
                raise InvalidInput("the database", f"its schema version {version} needs a newer kogen-conformance")
            for number, migration in enumerate(MIGRATIONS[version:], version + 1):
                for statement in migration.split(";"):
                    execute(statement)
                execute("INSERT INTO schema_version VALUES (:number)", number=number)
        DBOS.migrate(self.url)
