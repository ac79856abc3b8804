"""`kogen-conformance list`."""

import sys

import click
import orjson

from kogen_runner.cli.options import selection_options
from kogen_runner.results.words import printable
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import Catalogue


@click.command("list")
@selection_options
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line: id, profile, title, spec, file.")
def command(suite: Suite, profiles: list[str], globs: list[str], tags: list[str], as_json: bool) -> None:
    """List the cases that the same flags would make `run` select. Exits 1 if one cannot be read."""
    cases = Catalogue(suite).select(profiles, globs, tags).cases
    width, lines = max(len(case.header.id) for case in cases), []
    for case in cases:
        header = case.header
        if as_json:
            fields = {name: getattr(header, name) for name in ("id", "profile", "title", "spec")}
            lines.append(orjson.dumps(fields | {"file": case.file}).decode())
        else:
            note = " (unimplemented)" if header.status else ""
            lines.append(printable(f"{header.id:{width}}  {header.profile:8}  {header.title}{note}".rstrip()))
    click.echo("\n".join(lines))
    if problems := [case.problem for case in cases if case.problem]:
        click.echo("\n".join(map(printable, problems)), err=True)
        sys.exit(1)
