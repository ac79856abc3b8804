"""`kogen-conformance run`."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from kogen_runner.cli.options import FILE, expectations_option, host_options, selection_options
from kogen_runner.pool.host import Host, find_control, find_implementation
from kogen_runner.pool.interrupts import run_until_signalled
from kogen_runner.pool.scheduler import Scheduler
from kogen_runner.pool.workers import Pool
from kogen_runner.results.expectations import read_expectations
from kogen_runner.results.file import Results, ResultsWriter
from kogen_runner.results.meta import describe_run
from kogen_runner.results.model import CaseResult
from kogen_runner.results.summary import summary
from kogen_runner.results.terminal import live_report
from kogen_runner.results.verdict import unexcused_skips
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import Catalogue

# The flags that can change a case's outcome, which a command to rerun it must repeat.
_REPEATED = (
    "implementation",
    "control",
    "suite",
    "profiles",
    "time_scale",
    "run_timeout",
    "path",
    "lang",
    "env",
    "network",
)


@click.command("run")
@click.option("--kogen", "--impl", "implementation", metavar="PATH", help="The executable to test.")
@click.option("--control", is_flag=True, help="Test the control, the small Kogen that ships with the suite.")
@selection_options
@host_options
@click.option("--out", type=FILE, help="The results file. [default: results.jsonl in the workdir]")
@expectations_option
@click.option("--require-complete", is_flag=True, help="Exit 1 if a selected case outside exunit was skipped.")
@click.option("--quiet", "-q", is_flag=True, help="Print only the summary.")
@click.option("--verbose", "-v", is_flag=True, help="Print every failing instance, with more of its output.")
def command(
    implementation: str | None,
    control: bool,
    suite: Suite,
    profiles: list[str],
    globs: list[str],
    tags: list[str],
    out: Path | None,
    expectations: Path | None,
    require_complete: bool,
    quiet: bool,
    verbose: bool,
    **flags: Any,
) -> None:
    """Run a suite against an implementation.

    Exits 0 when nothing failed or erred, 1 otherwise, and 2 for a bad call or an empty selection.
    """
    if (implementation is not None) == control:
        raise click.UsageError("give either --kogen PATH (your implementation) or --control (the bundled one)")
    host, catalogue = Host(**flags), Catalogue(suite)
    program = find_control() if implementation is None else find_implementation(implementation)
    selection = catalogue.select(profiles, globs, tags)
    classes = read_expectations(expectations) if expectations else {}
    skipped_needs = host.skipped_needs(suite, catalogue.cases, control)

    with contextlib.ExitStack() as stack:
        workdir, worlds = stack.enter_context(host.folders())
        settings = host.settings(suite, worlds, program, control)
        meta = describe_run(suite, catalogue, selection, settings, workdir, control)
        writer = stack.enter_context(contextlib.closing(ResultsWriter(out or workdir / "results.jsonl", meta)))
        show = stack.enter_context(live_report(len(selection.cases), _rerun_command(), quiet, verbose))

        def report(result: CaseResult) -> None:
            writer.add(result)
            show(result)

        async def work() -> None:
            async with Pool(host.jobs, host.network) as pool:
                await Scheduler(pool, suite, selection.projected, skipped_needs).run(selection.cases, settings, report)
                writer.finish()

        interrupted = run_until_signalled(work())

    click.echo("\n".join(["", *summary(writer.results, classes, clauses=False), f"Results: {writer.path}"]))
    sys.exit(interrupted or exit_status(writer.results, require_complete))


def exit_status(results: Results, require_complete: bool) -> int:
    if require_complete and (skipped := unexcused_skips(results)):
        click.echo(f"--require-complete: {len(skipped)} selected cases did not run")
        return 1
    return 0 if results.green else 1


def _rerun_command() -> list[str]:
    context, argv = click.get_current_context(), ["kogen-conformance", "run"]
    for option in context.command.params:
        if option.name in _REPEATED and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            flag, value = option.opts[0], context.params[option.name]
            if isinstance(value, dict):  # Values may be secrets, and this line ends up in logs.
                argv += [word for name in value for word in (flag, f"{name}=...")]
            elif value is True:
                argv.append(flag)
            else:
                argv += [flag, ",".join(value) if isinstance(value, list) else str(getattr(value, "root", value))]
    return argv
