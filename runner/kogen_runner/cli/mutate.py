"""`kogen-conformance mutate`."""

import sys
from collections import Counter
from fnmatch import fnmatchcase
from typing import Any

import click

from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.cli.options import host_options, names, selection_options
from kogen_runner.pool.host import Host
from kogen_runner.pool.interrupts import run_until_signalled
from kogen_runner.pool.scheduler import Scheduler
from kogen_runner.pool.workers import Pool
from kogen_runner.proof import pairings
from kogen_runner.proof.mutation import Laboratory, Trial
from kogen_runner.proof.patches import Mutant, Variant, read_patches
from kogen_runner.results.model import CaseResult
from kogen_runner.results.terminal import case_lines
from kogen_runner.results.words import printable
from kogen_runner.suite.folder import Suite
from kogen_runner.suite.selection import Catalogue


class _Table:
    """Prints a row for each mutant, and each failure on a variant."""

    def __init__(self, mutants: list[Mutant]) -> None:
        self.counts: Counter[str] = Counter()
        self.width = max((len(mutant.id) for mutant in mutants), default=0)

    def row(self, outcome: str, mutant: str, clause: str, cases: str) -> None:
        click.echo(printable(f"{outcome:8}  {mutant:{self.width}}  {clause:8}  {cases}"))

    def trial(self, trial: Trial) -> None:
        mutant = trial.mutant
        outcome = "caught" if trial.caught_by else "skipped"
        if trial.problems:
            outcome = "SURVIVED" if trial.problems[0][1] and not trial.caught_by else "BROKEN"
        self.counts[outcome.lower()] += 1
        catchers = [f"{name} (step {mutant.caught_by[name]})" for name in trial.caught_by]
        self.row(outcome, mutant.id, mutant.clause, ", ".join(catchers + [f"{n} (skipped)" for n in trial.skipped]))
        for problem, result in trial.problems:
            details = case_lines(result, [], verbose=False) if result and result.details else []
            click.echo("\n".join(f"    {line}" for line in (printable(problem), *details)))

    def on_variant(self, result: CaseResult) -> None:
        self.counts["false failures" if result.details else f"variant {result.status}"] += 1
        if result.details:
            click.echo("\n".join(case_lines(result, [], verbose=False)))


def _chosen(mutants: list[Mutant], globs: list[str]) -> list[Mutant]:
    for glob in globs:
        if not any(fnmatchcase(mutant.id, glob) for mutant in mutants):
            raise InvalidInput("--mutant", f'nothing matches "{glob}"{suggest(glob, (m.id for m in mutants))}')
    return [m for m in mutants if not globs or any(fnmatchcase(m.id, glob) for glob in globs)]


@click.command("mutate")
@selection_options
@names("--mutant", "mutant_globs", "GLOB,...", "Only these mutants, and the cases that they name.")
@click.option(
    "--variants",
    "mode",
    type=click.Choice(["combined", "each", "skip"]),
    default="combined",
    show_default=True,
    help="How to try the conforming variants, which every case must pass.",
)
@click.option("--variants-only", is_flag=True, help="Try no mutants.")
@host_options
def command(
    suite: Suite,
    profiles: list[str],
    globs: list[str],
    tags: list[str],
    mutant_globs: list[str],
    mode: str,
    variants_only: bool,
    **flags: Any,
) -> None:
    """Prove that cases can fail, and that they fail only for cause.

    Each mutant, a small bug patched into a copy of the control, must fail the cases that it names at the steps that it
    names. Every case must pass the variants, which change only what the spec leaves free.

    Exits 1 if a mutant survives or no longer applies, a case catches none, or a case fails a variant.
    """
    host, catalogue = Host(**flags), Catalogue(suite)
    selection, cases = catalogue.select(profiles, globs, tags), {file.header.id: file for file in catalogue.cases}
    mutants = pairings.for_cases(_chosen(read_patches(suite, "mutants", Mutant), mutant_globs), selection.cases)
    for mutant in mutants:
        pairings.check_names(mutant, cases)
    files = [f for f in selection.cases if not mutant_globs or any(f.header.id in m.caught_by for m in mutants)]
    unproven = [] if variants_only else pairings.without_mutant(mutants, files)
    variants = read_patches(suite, "variants", Variant)
    groups = {"combined": {"variants": variants}, "each": {v.id: [v] for v in variants}, "skip": {}}[mode]
    skipped_needs, table = host.skipped_needs(suite, catalogue.cases, control=True), _Table(mutants)

    async def work() -> None:
        with host.folders() as (_, worlds):
            async with Pool(host.jobs, host.network) as pool:
                scheduler = Scheduler(pool, suite, selection.projected, skipped_needs)
                laboratory = Laboratory(scheduler, host.settings(suite, worlds, "", control=True), cases)
                if not variants_only:
                    table.row("outcome", "mutant", "clause", "catching cases")
                    await laboratory.try_mutants(mutants, host.jobs, table.trial)
                for name, group in groups.items():
                    click.echo(
                        f"\n{len(files)} cases on the control with: {', '.join(v.id for v in group) or 'no change'}"
                    )
                    await laboratory.try_variants(name, group, files, table.on_variant)

    if interrupted := run_until_signalled(work()):
        sys.exit(interrupted)
    counts = table.counts
    if unproven:
        click.echo(printable(f"Cases that catch no mutant ({len(unproven)}): {', '.join(unproven)}"))
    click.echo("\nMutants: " + ", ".join(f"{counts[key]} {key}" for key in ("caught", "survived", "broken", "skipped")))
    if groups:
        passed, skipped = counts["variant pass"], counts["variant skip"]
        click.echo(f"Variants: {passed} cases passed, {counts['false failures']} did not, {skipped} skipped")
    sys.exit(bool(unproven or counts["survived"] or counts["broken"] or counts["false failures"]))
