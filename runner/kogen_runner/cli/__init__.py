"""The `kogen-conformance` command. Each subcommand is loaded only when it is called, so that start-up stays quick."""

import gc
import importlib
import os
import sys
from typing import Any

import click

# Each subcommand's module, whose `command` it is, and its line in the help.
_COMMANDS = {
    "run": ("kogen_runner.cli.run", "Run a suite against an implementation."),
    "list": ("kogen_runner.cli.listing", "List a suite's cases."),
    "summary": ("kogen_runner.cli.summary", "Show the verdict in a results file."),
    "report": ("kogen_runner.cli.report", "Write a results file as a page, or as JUnit XML."),
    "inspect": ("kogen_runner.cli.inspect", "Explain a kept case folder, or open a shell in it."),
    "diff": ("kogen_runner.cli.diff", "Compare what two implementations do, case by case."),
    "merge": ("kogen_runner.cli.merge", "Join the results of a run's shards."),
    "fake": ("kogen_fake.cli", "Serve the fake provider by itself."),
    "lint": ("kogen_runner.cli.lint", "Check a suite without running it."),
    "mutate": ("kogen_runner.cli.mutate", "Prove that a suite's cases can fail, and fail only for cause."),
    "serve": ("kogen_runner.cli.serve", "Serve the remote CI service."),
    "worker": ("kogen_runner.cli.worker", "Do a share of a service's work."),
    "submit": ("kogen_runner.cli.submit", "Have a service run a suite against an implementation."),
}


class Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            from kogen_fake.validation import suggest

            ctx.fail(f'unknown command "{cmd_name}"{suggest(cmd_name, _COMMANDS)}')
        command: click.Command = importlib.import_module(_COMMANDS[cmd_name][0]).command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        if sys.getfilesystemencoding() != "utf-8":  # Cases are UTF-8, whatever the locale.
            os.execv(sys.executable, [sys.executable, "-Xutf8", *sys.orig_argv[1:]])
        gc.set_threshold(50_000)  # Loading modules and cases makes many objects, and almost no garbage.
        from kogen_fake.validation import InvalidInput

        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except (InvalidInput, OSError, UnicodeError) as error:
            raise Refusal(str(error)) from None
        except KeyboardInterrupt:
            sys.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="kogen-conformance")
def main() -> None:
    """Judge a Kogen, or any other coding agent, by what it does against a scripted provider."""
