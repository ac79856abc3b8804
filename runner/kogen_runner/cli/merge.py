"""`kogen-conformance merge`."""

import contextlib
import sys
from pathlib import Path

import click

from kogen_runner.cli.options import FILE, expectations_option
from kogen_runner.cli.reports import gate_option, refuse_overwriting, report_options, write_reports
from kogen_runner.cli.run import exit_status
from kogen_runner.results.expectations import read_expectations
from kogen_runner.results.file import ResultsWriter, read_results
from kogen_runner.results.merge import merge
from kogen_runner.results.summary import summary


@click.command("merge")
@click.argument("shards", metavar="RESULTS...", nargs=-1, required=True, type=FILE)
@click.option("--out", type=FILE, help="The joined results file.")
@report_options
@expectations_option
@gate_option
@click.option("--require-complete", is_flag=True, help="Exit 1 if a selected case outside exunit was skipped.")
def command(
    shards: tuple[Path, ...],
    out: Path | None,
    junit: Path | None,
    html: Path | None,
    expectations: Path | None,
    gate: bool,
    require_complete: bool,
) -> None:
    """Join the results of every shard of a run, and give its verdict.

    Exits as `run` does, and 2 if a shard is missing or repeated, or is of another suite, implementation or selection.
    """
    if gate and not expectations:
        raise click.UsageError("--gate needs --expectations FILE")
    results = merge([(str(path), read_results(path)) for path in shards])
    refuse_overwriting(*shards, out, junit, html, expectations)
    classes = read_expectations(expectations) if expectations else {}
    if out:
        with contextlib.closing(ResultsWriter(out, results.meta)) as writer:
            for case in results.cases:
                writer.add(case)
            if results.complete:
                writer.finish()
    click.echo("\n".join(summary(results, classes, clauses=False)))
    write_reports(results, junit, html, classes if gate else None)
    sys.exit(exit_status(results, require_complete, classes if gate else None))
