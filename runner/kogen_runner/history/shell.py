"""Opens a kept world again: a shell with the implementation's environment, and a live fake."""

import asyncio
import os
import shlex
import signal
import tempfile
from pathlib import Path

import click
from msgspec.structs import replace

from kogen_fake.validation import convert
from kogen_runner.findings import Findings
from kogen_runner.history.kept import KeptWorld
from kogen_runner.steps.table import parse_steps
from kogen_runner.suite.case import Case
from kogen_runner.suite.folder import open_suite
from kogen_runner.world import network
from kogen_runner.world.build import furnished
from kogen_runner.world.folders import write_file
from kogen_runner.world.linux import adopt_orphans
from kogen_runner.world.placeholders import expand
from kogen_runner.world.processes import Custody
from kogen_runner.world.world import World


def open_shell(root: Path, kept: KeptWorld, env: dict[str, str], isolated: bool) -> int:
    """Gives the shell's exit status. What the shell started ends with it."""
    for number in (signal.SIGINT, signal.SIGQUIT):  # The keyboard's signals are for the shell's commands.
        signal.signal(number, lambda *_: None)
    adopt_orphans()
    if isolated:
        network.isolate()
    with tempfile.TemporaryDirectory(prefix="kogen-shell-") as folder:
        return asyncio.run(_attend(root, kept, env, folder))


async def _attend(root: Path, kept: KeptWorld, env: dict[str, str], folder: str) -> int:
    settings, suite = replace(kept.settings, env=env), open_suite(Path(kept.settings.suite))
    world = World(root, convert(kept.case, Case), suite, settings, Custody())
    world.variables = kept.variables
    launcher = f'#!/bin/sh\nexec {shlex.quote(settings.implementation)} "$@"\n'
    write_file(Path(folder, suite.manifest.command), launcher.encode(), 0o755)
    async with furnished(world, again=True):
        if world.session:
            for kind, step in parse_steps(world.case)[: kept.result.step]:
                if kind == "fake":
                    await (await expand(world, step)).perform(world, Findings())
            world.session.configure({"accept_any_refresh_token": True})  # Another fake issued the saved logins.
            click.echo(f"The fake is at {world.fake_url}, with its script from the start; see /_fake/requests.")
        click.echo(f"`{suite.manifest.command}` is {settings.implementation}. Leave with `exit`.")
        shell_env = world.env | {"PATH": folder + os.pathsep + world.env.get("PATH", os.defpath)}
        shell_env |= {"TERM": os.environ.get("TERM", "dumb"), "PS1": f"({root.name}) $ "}
        shell = world.custody.attend(["/bin/sh"], world.folder(None), shell_env)
        await shell.exited.wait()
    return shell.exit or 0
