"""What GitHub Actions shows of a run: annotations, and a job summary."""

import html
from collections.abc import Iterator, Mapping

import click

from kogen_runner.results import gate, words
from kogen_runner.results.file import Results
from kogen_runner.results.summary import summary
from kogen_runner.results.terminal import case_lines

_ANNOTATIONS = 10  # GitHub shows no more errors than this for a step.
_SUMMARISED = 30
_CASE_CHARACTERS = 5000  # A job summary may hold 1 MiB, and escaping can make a text six times as long.


def _escaped(text: str, characters: str = "%\r\n") -> str:
    return "".join(f"%{ord(c):02X}" if c in characters else c for c in text)


def annotations(results: Results, classes: Mapping[str, str]) -> Iterator[str]:
    """Workflow commands. Failures that `classes` excuses get none."""
    cases = [case for case in results.cases if gate.standing(case, classes) in ("new", "fixed")]
    for case in cases[:_ANNOTATIONS]:
        title = _escaped(words.printable(f"{case.id}: {case.title}"), "%\r\n:,")
        messages = words.messages(case)[:5] or ["It passes now; remove it from the expectations file."]
        yield f"::error title={title}::" + _escaped("\n".join(messages))


def _block(lines: Iterator[str], limit: int) -> str:
    """Markdown is not read inside <pre>, even after a blank line, if the tag starts a line."""
    text = click.unstyle("\n".join(lines))
    return f"<pre>{html.escape(text[:limit])}{'…' if len(text) > limit else ''}</pre>\n\n"


def job_summary(results: Results, classes: Mapping[str, str]) -> str:
    parts = ["## kogen-conformance\n\n", _block(summary(results, dict(classes), clauses=False), 4 * _CASE_CHARACTERS)]
    failed = [case for case in results.cases if gate.standing(case, classes) == "new"]
    for case in failed[:_SUMMARISED]:
        heading = html.escape(words.printable(f"{case.status}: {case.id}"))
        body = _block(case_lines(case, results.meta.rerun, verbose=False), _CASE_CHARACTERS)
        parts.append(f"<details><summary>{heading}</summary>\n\n{body}</details>\n\n")
    if len(failed) > _SUMMARISED:
        parts.append(f"The log has the other {len(failed) - _SUMMARISED} failures.\n")
    return "".join(parts)
