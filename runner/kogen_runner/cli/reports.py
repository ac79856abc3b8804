"""The flags that ask for reports, and the writing of those reports, for every command that ends with results."""

import os
from collections.abc import Mapping
from pathlib import Path

import click

from kogen_runner.cli.options import FILE, together
from kogen_runner.results.file import Results


def _writable(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
    """Refuses now what would otherwise fail after the whole run."""
    if path:
        existing = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not os.access(existing, os.W_OK) or (existing != path and not existing.is_dir()):
            raise click.BadParameter(f"cannot write {path}")
    return path


report_options = together(
    click.option("--junit", type=FILE, callback=_writable, help="Write a JUnit XML report."),
    click.option("--html", type=FILE, callback=_writable, help="Write a report as one self-contained page."),
)
gate_option = click.option(
    "--gate", is_flag=True, help="Fail only on a failure that --expectations lacks, or a pass that it lists."
)


def write_reports(
    results: Results, junit: Path | None, html: Path | None, excused: Mapping[str, str] | None = None
) -> None:
    """On GitHub Actions, also annotations and a job summary, which leave out the failures that a gate excuses."""
    if junit:
        from kogen_runner.results.junit import render as render_junit

        _write(junit, render_junit(results))
    if html:
        from kogen_runner.results.html import render as render_html

        _write(html, render_html(results))
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from kogen_runner.results import github

        for line in github.annotations(results, excused or {}):
            click.echo(line)
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(path, "a", encoding="utf-8") as file:
                file.write(github.job_summary(results, excused or {}))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    click.echo(f"Report: {path}")


def refuse_overwriting(*paths: Path | None) -> None:
    """Each of a command's files needs a path of its own."""
    files = [path.resolve() for path in paths if path and (path.is_file() or not path.exists())]
    if twice := next((path for path in files if files.count(path) > 1), None):
        raise click.UsageError(f"{twice} is named for two purposes, so one would overwrite the other")
