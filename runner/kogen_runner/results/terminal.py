"""A run as it happens: a live progress bar on a terminal, plain lines in a log."""

import contextlib
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterator

import click

from kogen_runner.results import words
from kogen_runner.results.model import CaseResult, InstanceResult
from kogen_runner.results.summary import COLOURS

_SHOWN_INSTANCES = 3
_SHOWN_OUTPUT_LINES = 8


def _heading(result: CaseResult, label: str | None = None) -> str:
    name = words.printable(f"{result.id} [{label}]" if label else result.id)
    return f"{click.style(result.status.upper(), fg=COLOURS[result.status], bold=True)} {name}"


def case_lines(result: CaseResult, rerun: list[str], verbose: bool) -> Iterator[str]:
    """`rerun` is the command that runs a case again, less its `--case`."""
    if not result.details:
        note = result.reason or (f"{result.duration_ms / 1000:.1f} s" if result.status == "pass" else "")
        yield f"{_heading(result)}   {words.printable(note)}".rstrip()
        return
    shown = result.details[: None if verbose else _SHOWN_INSTANCES]
    for instance in shown:
        yield f"{_heading(result, instance.instance)}   {words.place(instance)}".rstrip()
        yield from (f"  {line}" for line in instance_lines(instance, verbose))
    if len(shown) < len(result.details):
        yield f"  … and {len(result.details) - len(shown)} more of its {result.instances.total} instances (see -v)"
    if any(instance.no_request for instance in shown):
        yield f"  hint:   {result.hints[0]}"
    if rerun:
        yield words.printable(f"  rerun:  {shlex.join([*rerun, '--case', result.id, '--keep'])}")
    if shown[0].workdir:
        yield words.printable(f"  look:   kogen-conformance inspect {shlex.quote(shown[0].workdir)}")


def instance_lines(instance: InstanceResult, verbose: bool) -> Iterator[str]:
    if instance.message:
        yield words.printable(f"message: {instance.message}")
    if instance.error:
        yield words.printable(instance.error)
    for request in instance.unmatched[: None if verbose else 1]:
        yield from words.unmatched(request)
    for finding in instance.findings:
        yield from words.lines(finding, verbose)
    for stream, text in instance.output.items():
        for line in text.removesuffix("\n").split("\n")[0 if verbose else -_SHOWN_OUTPUT_LINES :]:
            yield f"{stream} | {words.printable(line)[: None if verbose else 200]}".rstrip()


@contextlib.contextmanager
def live_report(total: int, rerun: list[str], quiet: bool, verbose: bool) -> Iterator[Callable[[CaseResult], None]]:
    """Gives the function to call with each finished case."""
    if quiet:
        yield lambda result: None
    elif not sys.stdout.isatty():
        yield lambda result: click.echo("\n".join(case_lines(result, rerun, verbose)))
    else:
        from rich import progress, text

        counts: Counter[str] = Counter()
        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
        with progress.Progress(*columns, "{task.description}", transient=True) as bar:
            task = bar.add_task("", total=total)

            def report(result: CaseResult) -> None:
                counts[result.status] += 1
                if verbose or result.status != "pass":
                    lines = "\n".join(case_lines(result, rerun, verbose))
                    bar.console.print(text.Text.from_ansi(lines), soft_wrap=True)
                tally = "  ".join(f"[{colour}]{counts[s]} {s}[/]" for s, colour in COLOURS.items() if counts[s])
                bar.update(task, advance=1, description=tally)

            yield report
