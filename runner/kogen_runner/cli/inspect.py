"""`kogen-conformance inspect`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from kogen_fake.validation import InvalidInput
from kogen_runner.checks.secrets import tokens_in
from kogen_runner.cli.options import env_option, network_option
from kogen_runner.history import problems
from kogen_runner.history.kept import WORLD_FILE, WORLD_VERSION, KeptWorld
from kogen_runner.history.record import COMMANDS_FILE, FAKE_FILE, History, read_history, read_kept
from kogen_runner.history.timeline import timeline
from kogen_runner.results import words
from kogen_runner.results.rewriting import Rewrite, redactor
from kogen_runner.results.summary import COLOURS
from kogen_runner.results.terminal import instance_lines

_WIDTH = 200
_KIND_COLOURS = {"request": "cyan", "oauth": "cyan", "side effect": "yellow"}


@click.command("inspect")
@click.argument("root", metavar="WORLD", type=click.Path(True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--verbose", "-v", is_flag=True, help="Show whole lines, and every assertion with its outcome.")
@click.option("--shell", is_flag=True, help="Open a shell there, with the case's environment and a live fake.")
@env_option
@network_option
def command(root: Path, verbose: bool, shell: bool, env: dict[str, str], network: str) -> None:
    """Show a kept case folder on one timeline, and list its problems. Only --shell can change the folder."""
    if not any((root / name).exists() for name in (WORLD_FILE, FAKE_FILE, "gitconfig")):
        inside = sorted(path.parent.name for path in root.glob(f"*/{WORLD_FILE}"))
        raise InvalidInput(str(root), "not a kept case folder" + (f", but it holds {inside[0]}" if inside else ""))
    kept = read_kept(root / WORLD_FILE, KeptWorld)
    if kept and kept.version > WORLD_VERSION:
        raise InvalidInput(str(root), "a newer kogen-conformance kept this folder")
    if shell:
        sys.exit(_shell(root, kept, env, network))
    history = read_history(root, kept.journals if kept else None, kept.event_field if kept else "event")
    fake = history.fake
    redact = redactor(tokens_in(fake.all_requests, fake.all_oauth) if fake else (), env)
    lines = [*_verdict(kept, verbose), "", *_timeline(history, redact, verbose), ""]
    click.echo("\n".join([*lines, *_problems(history, redact, kept is None or kept.is_kogen)]))


def _shell(root: Path, kept: KeptWorld | None, env: dict[str, str], network: str) -> int:
    from kogen_runner.history.shell import open_shell

    if kept is None:
        raise InvalidInput(str(root / WORLD_FILE), "missing or unreadable, so the case's environment is unknown")
    if kept.result.workdir != str(root):
        raise InvalidInput(str(root), f"its paths lead to {kept.result.workdir}; move it back there first")
    if lacking := [name for name in kept.env_names if name not in env]:
        click.echo(words.printable(f"The run also set {', '.join(lacking)}; values are not kept, so use --env."))
    return open_shell(root, kept, env, network == "isolated")


def _verdict(kept: KeptWorld | None, verbose: bool) -> Iterator[str]:
    if kept is None:
        yield f"Verdict: no evidence ({WORLD_FILE} is missing or unreadable)"
        return
    result = kept.result
    name = f"{kept.case.get('id')}" + (f" [{result.instance}]" if result.instance else "")
    place = "" if result.status == "pass" else f"   {words.place(result)}"
    yield f"{click.style(result.status.upper(), fg=COLOURS[result.status], bold=True)} {words.printable(name)}{place}"
    yield from (f"  {line}" for line in instance_lines(result, verbose))
    yield from (words.printable(f"  {entry}") for entry in result.entries if verbose)


def _timeline(history: History, redact: Rewrite, verbose: bool) -> Iterator[str]:
    yield click.style("Timeline", bold=True)
    if history.commands is None:
        yield f"  no evidence of commands ({COMMANDS_FILE} is missing or unreadable)"
    for moment in timeline(history, redact, whole=True):
        text = words.printable(moment.text if verbose or len(moment.text) <= _WIDTH else f"{moment.text[:_WIDTH]}…")
        line = f"{moment.at_ms / 1000:9.3f}  {moment.kind:11}  {text}"
        yield click.style(
            line, fg="red" if moment.bad else _KIND_COLOURS.get(moment.kind), bold=moment.kind == "command"
        )


def _problems(history: History, redact: Rewrite, is_kogen: bool) -> Iterator[str]:
    yield click.style("Problems", bold=True)
    for name, question in (problems.QUESTIONS | (problems.KOGEN_QUESTIONS if is_kogen else {})).items():
        try:
            found = question(history)
            answer, colour = "; ".join(found) or "none", "red" if found else "green"
        except problems.Unknown as lack:
            answer, colour = f"no evidence ({lack})", "yellow"
        yield f"  {name + ':':26}{click.style(words.printable(redact(answer)), fg=colour)}"
