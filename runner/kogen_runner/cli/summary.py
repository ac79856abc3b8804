"""`kogen-conformance summary`."""

import sys
from pathlib import Path

import click

from kogen_runner.cli.options import FILE, expectations_option
from kogen_runner.cli.reports import gate_option
from kogen_runner.results import gate as gating
from kogen_runner.results.expectations import read_expectations
from kogen_runner.results.file import read_results
from kogen_runner.results.summary import summary


@click.command("summary")
@click.argument("results_file", metavar="RESULTS", type=FILE)
@expectations_option
@gate_option
def command(results_file: Path, expectations: Path | None, gate: bool) -> None:
    """Show a results file by profile and by spec clause, with its verdict.

    Exits 0 when the run finished and nothing failed or erred, and 1 otherwise.
    """
    if gate and not expectations:
        raise click.UsageError("--gate needs --expectations FILE")
    results, classes = read_results(results_file), read_expectations(expectations) if expectations else {}
    decision = gating.decide(results, classes if gate else {})
    click.echo("\n".join([*summary(results, classes, clauses=True), *(gating.lines(decision) if gate else ())]))
    sys.exit(0 if decision.green else 1)
