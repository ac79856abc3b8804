"""`kogen-conformance lint`."""

import sys

import click

from kogen_runner.cli.options import selection_options
from kogen_runner.proof.lint import lint_case, lint_suite
from kogen_runner.results.meta import listed_clauses
from kogen_runner.results.words import printable
from kogen_runner.suite import lock
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import Catalogue


@click.command("lint")
@selection_options
@click.option("--lock", "write_lock", is_flag=True, help="First write suite.lock, with the hash of every suite file.")
def command(suite: Suite, profiles: list[str], globs: list[str], tags: list[str], write_lock: bool) -> None:
    """Check a suite without running it. With a selection, only those cases are checked.

    Exits 1 if there is an error.
    """
    if write_lock:
        (suite.root / lock.LOCK_FILE).write_text(lock.lock_text(lock.file_hashes(suite)), encoding="utf-8")
    catalogue, clauses, whole = Catalogue(suite), listed_clauses(suite), not (profiles or globs or tags)
    selection = catalogue.select(profiles, globs, tags)
    files, selected = catalogue.cases if whole else selection.cases, {file.file for file in selection.cases}
    remarks = [r for f in files for r in lint_case(suite, f, selection.projected and f.file in selected, clauses)]
    remarks += lint_suite(suite, catalogue) if whole else []
    for level, text in remarks:
        click.echo(f"{click.style(level, fg='red' if level == 'error' else 'yellow')}: {printable(text)}")
    errors = sum(remark.level == "error" for remark in remarks)
    click.echo(f"{len(files)} cases: {errors} errors, {len(remarks) - errors} warnings")
    sys.exit(errors > 0)
