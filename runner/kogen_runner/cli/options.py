"""The flags that several commands share."""

import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from kogen_runner.suite.folder import BUNDLED, Suite, open_suite

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def names(flag: str, target: str, metavar: str, help: str) -> Callable[[F], F]:
    """A flag that takes names, separated by commas or given by repeating it."""

    def split(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
        found = [name.strip() for value in values for name in value.split(",") if name.strip()]
        if values and not found and flag != "--skip-needs":  # An unset shell variable must not select everything.
            raise click.BadParameter("it names nothing")
        return found

    return click.option(flag, target, metavar=metavar, multiple=True, callback=split, help=help)


def _suite(context: click.Context, parameter: click.Parameter, value: Path | None) -> Suite:
    return open_suite(value or BUNDLED)


def _environment(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if value.find("=") < 1:
            raise click.BadParameter(f'"{value}" is not NAME=VALUE')
    return dict(value.split("=", 1) for value in values)


def _positive(context: click.Context, parameter: click.Parameter, value: float) -> float:
    if not 0 < value < math.inf:
        raise click.BadParameter(f"{value} is not a number above 0")
    return value


suite_option = click.option("--suite", type=FOLDER, callback=_suite, help="The suite. [default: the bundled one]")
expectations_option = click.option("--expectations", type=FILE, help="Known failures, to group in the summary.")
env_option = click.option(
    "--env", metavar="NAME=VALUE", multiple=True, callback=_environment, help="Set a variable in cases."
)
network_option = click.option(
    "--network",
    type=click.Choice(["isolated", "host"]),
    default="isolated",
    show_default=True,
    help="isolated gives cases loopback only, where the host allows it.",
)

selection_options = together(
    suite_option,
    names("--profile", "profiles", "A,B", "Only these profiles."),
    names("--case", "globs", "GLOB,...", "Only the cases whose ids match."),
    names("--tag", "tags", "A,B", "Only the cases that have one of these tags."),
)

jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1, 1024),
    default=max(2, (os.cpu_count() or 1) // 2),
    show_default=False,
    help="Instances to run at once. [default: half the CPUs, at least 2]",
)
timing_options = together(
    click.option("--time-scale", default=0.01, callback=_positive, show_default=True, help="Scales Kogen's waits."),
    click.option("--run-timeout", default=180.0, callback=_positive, show_default=True, help="Seconds for a command."),
)

host_options = together(
    jobs_option,
    click.option("--workdir", type=FOLDER, help="Where case folders go. [default: a new one in your cache folder]"),
    click.option("--keep", is_flag=True, help="Keep the folders of passing cases too."),
    timing_options,
    click.option(
        "--path", default=lambda: os.environ.get("PATH", os.defpath), help="The cases' PATH. [default: yours]"
    ),
    click.option("--lang", default="en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8", help="The cases' LANG."),
    env_option,
    names("--skip-needs", "skip_needs", "A,B", "Skip the cases that need one of these."),
    network_option,
    click.option(
        "--spec-data",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        help="The spec's data folder, to show how a help page differs.",
    ),
)
