"""`kogen-conformance run`."""

import contextlib
import re
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from kogen_fake.validation import InvalidInput
from kogen_runner.cli.options import FILE, expectations_option, host_options, selection_options
from kogen_runner.cli.portable import portable_names
from kogen_runner.cli.reports import gate_option, refuse_overwriting, report_options, write_reports
from kogen_runner.pool.host import Host, find_control, find_implementation
from kogen_runner.pool.interrupts import run_until_signalled
from kogen_runner.pool.scheduler import Scheduler
from kogen_runner.pool.workers import Pool
from kogen_runner.results import gate as gating
from kogen_runner.results.expectations import read_expectations
from kogen_runner.results.file import Results, ResultsWriter, read_results
from kogen_runner.results.meta import describe_run
from kogen_runner.results.model import CaseResult, Shard
from kogen_runner.results.rewriting import rewritten
from kogen_runner.results.summary import summary
from kogen_runner.results.terminal import live_report
from kogen_runner.results.verdict import unexcused_skips
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import Catalogue, Selection
from kogen_runner.suite.shards import shard_of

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


class _FirstFailure(Exception):
    """Ends a run under `-x`."""


def _shard(context: click.Context, parameter: click.Parameter, value: str | None) -> Shard | None:
    if value is None:
        return None
    if not (found := re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", value)) or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f'"{value}" is not I/N with I from 1 to N, such as 2/4')
    return Shard(int(found[1]), int(found[2]), [])


@click.command("run")
@click.option("--kogen", "--impl", "implementation", metavar="PATH", help="The executable to test.")
@click.option("--control", is_flag=True, help="Test the control, the small Kogen that ships with the suite.")
@selection_options
@click.option("--failed", metavar="RESULTS", type=FILE, help="Only the cases that failed or erred in that run.")
@click.option("--shard", metavar="I/N", callback=_shard, help="Only this part of the selection; see `merge`.")
@click.option("--durations", metavar="RESULTS", type=FILE, help="Balance the shards by the times in that run.")
@click.option("--exit-first", "-x", is_flag=True, help="Stop at the first case that fails the run.")
@host_options
@click.option("--out", type=FILE, help="The results file. [default: results.jsonl in the workdir]")
@report_options
@click.option("--portable", is_flag=True, help="Keep this host's paths and your user name out of results and reports.")
@expectations_option
@gate_option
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
    failed: Path | None,
    shard: Shard | None,
    durations: Path | None,
    exit_first: bool,
    out: Path | None,
    junit: Path | None,
    html: Path | None,
    portable: bool,
    expectations: Path | None,
    gate: bool,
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
    if gate and not expectations:
        raise click.UsageError("--gate needs --expectations FILE")
    if durations and not shard:
        raise click.UsageError("--durations needs --shard I/N")
    refuse_overwriting(out, junit, html, expectations, durations)
    host, catalogue = Host(**flags), Catalogue(suite)
    program = find_control() if implementation is None else find_implementation(implementation)
    selection = catalogue.select(profiles, globs, tags)
    if failed:
        selection = _failed_in(failed, selection, catalogue)
    if shard:
        shard.selection = [file.header.id for file in selection.cases]
        times = {case.id: case.duration_ms for case in read_results(durations).cases} if durations else {}
        selection = shard_of(selection, shard.index, shard.count, times)
    classes = read_expectations(expectations) if expectations else {}
    excused = classes if gate else None
    skipped_needs = host.skipped_needs(suite, catalogue.cases, control)

    with contextlib.ExitStack() as stack:
        workdir, worlds = stack.enter_context(host.folders())
        settings = host.settings(suite, worlds, program, control)
        meta = describe_run(suite, catalogue, selection, settings, workdir, control)
        meta.rerun, meta.shard = _rerun_command(), shard
        show = stack.enter_context(live_report(len(selection.cases), meta.rerun, quiet, verbose))
        names = portable_names(suite, settings, workdir) if portable else None
        writer = ResultsWriter(out or workdir / "results.jsonl", rewritten(meta, names) if names else meta)
        stack.callback(writer.close)

        def report(result: CaseResult) -> None:
            writer.add(rewritten(result, names) if names else result)
            show(result)
            if exit_first and gating.standing(result, excused or {}) in ("new", "fixed") and writer.results.missing:
                raise _FirstFailure

        async def work() -> None:
            async with Pool(host.jobs, host.network) as pool:
                await Scheduler(pool, suite, selection.projected, skipped_needs).run(selection.cases, settings, report)
                writer.finish()

        interrupted = 0
        with contextlib.suppress(_FirstFailure):
            interrupted = run_until_signalled(work())

    click.echo("\n".join(["", *summary(writer.results, classes, clauses=False), f"Results: {writer.path}"]))
    write_reports(writer.results, junit, html, excused)
    sys.exit(interrupted or exit_status(writer.results, require_complete, excused))


def exit_status(results: Results, require_complete: bool, excused: dict[str, str] | None = None) -> int:
    """With `excused`, the classes of an expectations file, the gate decides."""
    decision = gating.decide(results, excused or {})
    if excused is not None:
        click.echo("\n".join(gating.lines(decision)))
    if require_complete and (skipped := unexcused_skips(results)):
        click.echo(f"--require-complete: {len(skipped)} selected cases did not run")
        return 1
    return 0 if decision.green else 1


def _failed_in(path: Path, selection: Selection, catalogue: Catalogue) -> Selection:
    ids = {case.id for case in read_results(path).cases if case.status in ("fail", "error")}
    if unknown := ids.difference(file.header.id for file in catalogue.cases):
        raise InvalidInput(str(path), f'"{min(unknown)}" is no case of this suite; give the --suite of that run')
    if not (cases := [file for file in selection.cases if file.header.id in ids]):
        raise InvalidInput(str(path), "none of the cases that failed there is selected" if ids else "no case failed")
    if left_out := len(ids) - len(cases):
        click.echo(f"--failed: the selection leaves out {left_out} of the {len(ids)} cases that failed", err=True)
    return Selection(cases, selection.profiles, selection.spec_revision, selection.projected)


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
