"""`kogen-conformance diff`."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from kogen_fake.validation import InvalidInput
from kogen_runner.cli.options import FILE, host_options, selection_options
from kogen_runner.diff.adjudications import read_adjudications, stale
from kogen_runner.diff.referee import Referee, Ruling
from kogen_runner.diff.report import ruling_lines, summary_lines
from kogen_runner.pool.host import Host, find_control, find_implementation
from kogen_runner.pool.interrupts import run_until_signalled
from kogen_runner.pool.scheduler import Scheduler, for_each_case
from kogen_runner.pool.workers import Pool
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import CaseFile, Catalogue

_CONTROL = "kogen-control"


@click.command("diff")
@click.option("--left", metavar="PATH", required=True, help=f"An executable; {_CONTROL} is the bundled control.")
@click.option("--right", metavar="PATH", help="The other one. Without it, --repeat compares the left with itself.")
@click.option("--repeat", type=click.IntRange(1, 1000), default=1, help="Run each side this many times.")
@click.option("--raw", is_flag=True, help="Compare everything, not only what the spec fixes.")
@click.option("--adjudications", "known", type=FILE, help="Known differences, with who is right.")
@selection_options
@host_options
@click.option("--json", "as_json", is_flag=True, help="One JSON object a case on stdout; the summary goes to stderr.")
@click.option("--verbose", "-v", is_flag=True, help="Print every case, and more differences of each.")
def command(
    left: str,
    right: str | None,
    repeat: int,
    raw: bool,
    known: Path | None,
    suite: Suite,
    profiles: list[str],
    globs: list[str],
    tags: list[str],
    as_json: bool,
    verbose: bool,
    **flags: Any,
) -> None:
    """Run cases on two implementations, and compare what they did: output, journals, requests, refs and trees.

    Exits 1 if a difference is not adjudicated, and 2 for a bad call or if no case could be compared.
    """
    if right is None and repeat < 2:
        raise click.UsageError("give --right PATH, or --repeat N to compare the left with itself")
    given = {side: name for side, name in (("left", left), ("right", right)) if name is not None}
    programs = {side: find_control() if name == _CONTROL else find_implementation(name) for side, name in given.items()}
    control = any(os.path.basename(program).startswith(_CONTROL) for program in programs.values())
    host, catalogue, adjudications = Host(**flags), Catalogue(suite), read_adjudications(known) if known else []
    selection = catalogue.select(profiles, globs, tags)
    files = [file for file in selection.cases if file.header.scope == "implementation"]  # The others never run it.
    skipped_needs = host.skipped_needs(suite, catalogue.cases, control)
    rulings: dict[str, Ruling] = {}

    with host.folders() as (_, worlds):
        pool = Pool(host.jobs, host.network)
        sides = {side: host.settings(suite, worlds, program, control) for side, program in programs.items()}
        scheduler = Scheduler(pool, suite, selection.projected, skipped_needs)
        referee = Referee(scheduler, sides, asyncio.Semaphore(host.jobs), repeat, raw, adjudications)

        async def rule(file: CaseFile) -> None:
            rulings[file.file] = ruling = await referee.rule(file)
            if as_json:
                click.echo(msgspec.json.encode(ruling))
            elif verbose or ruling.bucket != "agree":
                click.echo("\n".join(ruling_lines(ruling, verbose)))

        async def work() -> None:
            async with pool:
                await for_each_case(files, rule)

        interrupted = run_until_signalled(work())

    done = [rulings[file.file] for file in files if file.file in rulings]
    untried = {file.header.id for file in catalogue.cases} - {ruling.id for ruling in done if not ruling.reason}
    lines = ["", *summary_lines(done, list(sides), stale(adjudications, referee.used, untried))]
    click.echo("\n".join([*lines, *([f"Case folders: {worlds}"] if host.keep else [])]), err=as_json)
    if not interrupted and all(ruling.bucket == "undetermined" for ruling in done):
        raise InvalidInput("", "no case could be compared")
    sys.exit(interrupted or any(ruling.open for ruling in done))
