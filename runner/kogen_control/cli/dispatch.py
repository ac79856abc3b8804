"""Runs a parsed command, and turns whatever stops it into an error line and an exit code (§1.5)."""

import gc
import os

from kogen_control.cli import signals
from kogen_control.cli.grammar import Command
from kogen_control.common import Failure, as_failure, say
from kogen_control.custody import process


def dispatch(command: Command) -> int:
    signals.install()
    try:
        if command.path.startswith("provider"):
            from kogen_control.cli.providers import provider_command

            return provider_command(command)
        return project_command(command)
    except Exception as error:
        failure = as_failure(error)
        say(str(failure))
        return failure.code
    finally:
        process.release()
        gc.freeze()  # spares the exit a last collection


def project_command(command: Command) -> int:
    from kogen_control.cli.project import Project
    from kogen_control.formats.intent import SLUG, intent_path, is_slug

    path, options = command.path, command.options
    slug, second = [*command.arguments, "", ""][:2]
    # The length of a slug is a lint rule (§1.3), so approval gets to lint an Intent that is on disk.
    lintable = path == "intent approve" and SLUG.fullmatch(slug)
    on_disk = lintable and os.path.exists(os.path.join(options.get("--project", ""), intent_path(slug)))
    if command.arguments and not is_slug(slug) and not on_disk:
        raise Failure("intent/invalid_slug", "Slug must use lowercase letters, digits, and dashes.")
    project = Project(options)
    if path == "status":
        from kogen_control.cli.status import status

        return status(project, slug, watch="--watch" in options, as_json="--json" in options)
    if path == "intent shape":
        from kogen_control.shaping.shape import shape

        return shape(project, slug, second)
    if path == "intent approve":
        from kogen_control.building.approve import approve

        return approve(project, slug, second, options.get("--by", ""))
    if path == "intent remove":
        from kogen_control.cli.remove import remove_intent

        return remove_intent(project, slug, force="--force" in options)
    from kogen_control.building import queue

    return queue.stop(project) if path == "queue stop" else queue.start(project, detach="--detach" in options)
