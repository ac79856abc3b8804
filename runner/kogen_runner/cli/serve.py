"""`kogen-conformance serve`."""

import asyncio
import functools
import os
from pathlib import Path
from typing import Any

import click

import kogen_fake
from kogen_runner.cli.options import FILE, FOLDER
from kogen_runner.cli.submit import TOKEN_VARIABLE, checked_token, service_url
from kogen_runner.cli.worker import SETTINGS, checked_sandbox, database, need_extra, worker_options
from kogen_runner.service.model import MIB
from kogen_runner.suite.folder import read_text


@click.command("serve", context_settings=SETTINGS)
@click.option("--host", default="127.0.0.1")
@click.option("--port", type=click.IntRange(0, 65535), default=8780, help="0 picks a free one.")
@click.option("--data", type=FOLDER, help="The folder for the SQLite database, when there is no --database-url.")
@click.option("--token-file", type=FILE, help=f"Holds the operator's token, in place of ${TOKEN_VARIABLE}.")
@click.option("--tls", is_flag=True, help="Serve HTTPS.")
@click.option("--certs", type=FOLDER, default="certs", help="The certificates for --tls; see `kogen-fake certs`.")
@click.option("--public-url", callback=service_url, help="Where clients reach the service, behind a proxy.")
@click.option("--upload-mib", type=click.IntRange(1), default=256, help="The most that a submission may hold.")
@click.option("--keep-days", type=click.FloatRange(0, 1e5, min_open=True), default=30, help="How long ended runs stay.")
@click.option("--no-worker", is_flag=True, help="Leave all runs to `worker` processes.")
@worker_options
def command(
    host: str,
    port: int,
    data: Path | None,
    token_file: Path | None,
    tls: bool,
    certs: Path,
    public_url: str | None,
    upload_mib: int,
    keep_days: float,
    no_worker: bool,
    database_url: str | None,
    database_password_file: Path | None,
    dead_after: int,
    log_format: str,
    **flags: Any,
) -> None:
    """Serve the remote CI service: its API, its pages, and sessions of the fake."""
    need_extra()
    import sqlalchemy as sa

    from kogen_runner.service import log
    from kogen_runner.service.database import Database
    from kogen_runner.service.server import Server
    from kogen_runner.service.worker import work

    if database_url:
        url = database(database_url, database_password_file)
    elif data:
        data.mkdir(0o700, parents=True, exist_ok=True)
        (file := data.resolve() / "service.sqlite").touch(0o600)
        url = sa.URL.create("sqlite", database=str(file))
    else:
        raise click.UsageError("give --data DIR, or --database-url")
    given = read_text(token_file) if token_file else os.environ.get(TOKEN_VARIABLE) or None
    token = None if given is None else checked_token(given, str(token_file or TOKEN_VARIABLE))
    context = kogen_fake.load_certificates(certs).context if tls else None
    worker = None
    if not no_worker:
        sandbox = checked_sandbox(flags, url, database_password_file, token_file, certs if tls else None)
        worker = functools.partial(work, url, sandbox, dead_after, log_format)
    log.configure(log_format)
    asyncio.run(
        Server(Database(url), host, port, context, public_url, token, upload_mib * MIB, keep_days, worker).serve()
    )
