"""`kogen-conformance summary`."""

import sys
from pathlib import Path

import click

from kogen_runner.cli.options import FILE, expectations_option
from kogen_runner.results.expectations import read_expectations
from kogen_runner.results.file import read_results
from kogen_runner.results.summary import summary


@click.command("summary")
@click.argument("results_file", metavar="RESULTS", type=FILE)
@expectations_option
def command(results_file: Path, expectations: Path | None) -> None:
    """Show a results file by profile and by spec clause, with its verdict.

    Exits 0 when the run finished and nothing failed or erred, and 1 otherwise.
    """
    results = read_results(results_file)
    click.echo("\n".join(summary(results, read_expectations(expectations) if expectations else {}, clauses=True)))
    sys.exit(0 if results.green else 1)
