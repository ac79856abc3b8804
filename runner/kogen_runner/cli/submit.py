"""`kogen-conformance submit`."""

import contextlib
import os
import re
import secrets
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import click
import msgspec
from click.core import ParameterSource

from kogen_fake.validation import InvalidInput, convert
from kogen_runner.cli.options import FILE, env_option, expectations_option, names, selection_options, timing_options
from kogen_runner.cli.reports import refuse_overwriting, report_options, write_reports
from kogen_runner.pool.host import find_implementation
from kogen_runner.results.expectations import read_expectations
from kogen_runner.results.file import Results, read_results
from kogen_runner.results.model import CaseResult
from kogen_runner.results.summary import summary
from kogen_runner.results.terminal import live_report
from kogen_runner.results.words import printable
from kogen_runner.service.archive import pack
from kogen_runner.service.client import Client, write_form
from kogen_runner.service.model import MIB, Caller, Run, Submission
from kogen_runner.suite.folder import Suite

TOKEN_VARIABLE = "KOGEN_CI_TOKEN"


def service_url(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    if value is not None and not (value.isascii() and re.fullmatch(r"https?://[^\s/?#@]+[^\s?#]*", value)):
        raise click.BadParameter(f"{value!r} is not an http:// or https:// URL")
    return value and value.rstrip("/")


def checked_token(text: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise InvalidInput(source, "must hold the service's token: one word of ASCII")
    return text.strip()


@click.command("submit")
@click.option(
    "--url", required=True, envvar="KOGEN_CI_URL", show_envvar=True, callback=service_url, help="The service."
)
@click.option("--kogen", "--impl", "implementation", metavar="PATH", required=True, help="An executable, or a folder.")
@click.option("--entry", metavar="PATH", help="The executable within that folder. [default: kogen]")
@click.option("--project", help="[default: the token's]")
@click.option("--revision", default="", help="What is being tested, such as a commit id.")
@selection_options
@env_option
@timing_options
@names("--skip-needs", "skip_needs", "A,B", "Skip the cases that need one of these.")
@names("--advisory", "advisory", "A,B", "Profiles that run, but do not decide the gate.")
@expectations_option
@click.option("--gate", is_flag=True, expose_value=False, help="Implied: here --expectations always decides the gate.")
@click.option("--require-complete/--no-require-complete", default=True, help="Whether a skip makes the gate red.")
@click.option("--out", type=FILE, help="Write the results file.")
@report_options
@click.option("--idempotency-key", "key", help="Submitting again with this key follows the same run.")
@click.option("--patience", type=click.IntRange(0), default=300, show_default=True, help="Seconds to await a service.")
@click.option("--quiet", "-q", is_flag=True, help="Print only the summary.")
@click.option("--verbose", "-v", is_flag=True, help="Print every failing instance, with more of its output.")
def command(
    url: str,
    implementation: str,
    entry: str | None,
    suite: Suite,
    globs: list[str],
    expectations: Path | None,
    out: Path | None,
    junit: Path | None,
    html: Path | None,
    key: str | None,
    patience: int,
    quiet: bool,
    verbose: bool,
    **fields: Any,
) -> None:
    """Have a service run a suite against an implementation. The token comes from KOGEN_CI_TOKEN.

    Exits 0 when the gate is green, 1 when it is red or the run was cancelled or lost, and 2 when it was refused.
    """
    refuse_overwriting(out, junit, html, expectations)
    if key is not None and not re.fullmatch(r"[ -~]{1,300}", key):
        raise click.BadParameter("must be 1 to 300 characters of ASCII", param_hint="--idempotency-key")
    source, entry = _source(implementation, entry)
    classes = read_expectations(expectations) if expectations else {}
    submission = convert({"entry": entry, "cases": globs, "expectations": classes, **fields}, Submission)
    parts: dict[str, Callable[[IO[bytes]], object]] = {
        "submission": lambda form: form.write(msgspec.json.encode(submission)),
        "implementation": lambda form: pack(source, form, leave_out=".git"),
    }
    if click.get_current_context().get_parameter_source("suite") is ParameterSource.COMMANDLINE:
        parts["suite"] = lambda form: pack(suite.root, form, follow_outside=True, leave_out=".git")

    token = checked_token(os.environ.get(TOKEN_VARIABLE, ""), TOKEN_VARIABLE)
    client = Client(url, token, min(patience, 5), lambda text: click.echo(text, err=True))
    caller = client.get("/api/caller", Caller)  # A wrong URL or token is told at once, and not after an upload.
    client.patience = patience
    with tempfile.TemporaryFile() as form:
        content_type = write_form(form, parts)
        if form.tell() > caller.upload_bytes:
            limit = caller.upload_bytes // MIB
            raise InvalidInput("", f"the upload is {form.tell() / MIB:.1f} MiB packed; the service takes {limit} MiB")
        run = client.submit(form, content_type, key or secrets.token_hex(16))
    click.echo(f"Run: {url}/runs/{run.id}" + ("" if caller.workers else "  (no worker is running yet)"))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        run = _follow(client, run, quiet, verbose)
    except KeyboardInterrupt:
        if key is None:  # With a key, another `submit` can take the run up again.
            client.patience = 0
            client.cancel(run.id)
        raise
    if run.state == "refused":
        raise InvalidInput("the run was refused", printable(run.reason))
    results = _fetch(client, run, out)
    click.echo("\n".join(["", *summary(results, classes, clauses=False)]))
    advisory = {case.id: "advisory" for case in results.cases if case.profile in submission.advisory}
    write_reports(results, junit, html, classes | advisory)
    click.echo("Gate: green" if run.green else printable(f"Gate: red ({run.reason})"))
    sys.exit(0 if run.green else 1)


def _source(implementation: str, entry: str | None) -> tuple[Path, str]:
    """What to upload, and the executable's name in the upload."""
    if not (folder := Path(implementation)).is_dir():
        if entry:
            raise click.UsageError("--entry needs --kogen to be a folder")
        return (path := Path(find_implementation(implementation))), path.name
    path = (folder / (entry or "kogen")).absolute()
    if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
        raise InvalidInput(str(path), f"not a file within {folder}; name the executable with --entry")
    return folder, os.path.relpath(path, folder)


def _follow(client: Client, run: Run, quiet: bool, verbose: bool) -> Run:
    with contextlib.ExitStack() as stack:
        show = None
        for event in client.follow(run.id):
            if isinstance(event, CaseResult):
                show = show or stack.enter_context(live_report(run.total, [], quiet, verbose))
                for instance in event.details:
                    instance.workdir = None  # It was on the worker. The run's page has the evidence.
                show(event)
            else:
                run = event
    return run


def _fetch(client: Client, run: Run, out: Path | None) -> Results:
    data = client.download(f"/api/runs/{run.id}/results.jsonl")
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(data)
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return read_results(Path(file.name))
