"""`kogen-conformance report`."""

from pathlib import Path

import click

from kogen_runner.cli.options import FILE
from kogen_runner.cli.reports import refuse_overwriting, report_options, write_reports
from kogen_runner.results.file import read_results


@click.command("report")
@click.argument("results_file", metavar="RESULTS", type=FILE)
@report_options
def command(results_file: Path, junit: Path | None, html: Path | None) -> None:
    """Write reports from a results file. With no flag, write the page beside it.

    Exits 0 whatever the verdict is; `summary` gives that.
    """
    results = read_results(results_file)
    if not (junit or html):
        html = results_file.with_suffix(".html")
    refuse_overwriting(results_file, junit, html)
    write_reports(results, junit, html)
