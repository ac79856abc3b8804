"""`kogen-conformance worker`, and the flags that it shares with `serve`."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kogen_runner.cli import Refusal
from kogen_runner.cli.options import FILE, jobs_option, together
from kogen_runner.service.sandbox import Sandbox
from kogen_runner.suite.folder import read_text

if TYPE_CHECKING:
    import sqlalchemy as sa

SETTINGS = {"show_default": True}
_COUNT, _SECONDS = click.IntRange(1, 1 << 30), click.IntRange(1, 1 << 20)

worker_options = together(
    click.option(
        "--database-url", envvar="KOGEN_CI_DATABASE_URL", show_envvar=True, help="postgresql://USER@HOST/NAME"
    ),
    click.option("--database-password-file", type=FILE, help="Keeps the password out of the URL."),
    jobs_option,
    click.option("--unconfined", is_flag=True, help="Run submitted code as this user, with all that it can reach."),
    click.option(
        "--expose",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        help="A further path that submitted code may read, such as a runtime. Repeatable.",
    ),
    click.option("--case-timeout", type=_SECONDS, default=900, help="Seconds that a sandbox may go without a result."),
    click.option("--memory-mib", type=_COUNT, default=4096, help="For a sandbox."),
    click.option("--disk-mib", type=_COUNT, default=2048, help="For a sandbox. Its disk is in memory."),
    click.option("--processes", type=_COUNT, default=2048, help="Processes and threads, for a sandbox."),
    click.option("--dead-after", type=click.IntRange(3), default=15, help="Seconds of silence from a dead worker."),
    click.option("--log-format", type=click.Choice(["text", "json"]), default="text"),
)


def need_extra() -> None:
    if importlib.util.find_spec("dbos") is None:
        raise Refusal("this needs the `service` extra: in the project's folder, run  pip install '.[service]'")


def database(url: str, password_file: Path | None) -> "sa.URL":
    import sqlalchemy as sa

    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        parsed = None
    if parsed and parsed.drivername == "sqlite" and parsed.database:
        return parsed
    if not parsed or parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise click.BadParameter("expected postgresql://USER@HOST/NAME", param_hint="--database-url")
    password = read_text(password_file).strip() if password_file else None
    return parsed.set(drivername="postgresql+psycopg", password=password)


def checked_sandbox(flags: dict[str, Any], url: "sa.URL", *private: Path | None) -> Sandbox:
    stored = Path(url.database or "") if url.drivername == "sqlite" else None
    sandbox = Sandbox(**flags)
    sandbox.check([path for path in (stored, *private) if path])
    return sandbox


@click.command("worker", context_settings=SETTINGS)
@worker_options
def command(
    database_url: str | None, database_password_file: Path | None, dead_after: int, log_format: str, **flags: Any
) -> None:
    """Run the cases that are submitted to a service, through its database."""
    need_extra()
    from kogen_runner.service.worker import work

    if not database_url:
        raise click.UsageError("give the service's --database-url")
    url = database(database_url, database_password_file)
    work(url, checked_sandbox(flags, url, database_password_file), dead_after, log_format)
