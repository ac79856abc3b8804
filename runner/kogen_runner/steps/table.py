"""The steps, by kind, and the validation of a whole instance."""

from typing import Any

import kogen_fake
from kogen_fake.validation import InvalidInput, convert, suggest
from kogen_runner.kogen import steps as kogen
from kogen_runner.steps import commands, files, flow, repository
from kogen_runner.steps.base import Step
from kogen_runner.suite.case import Case
from kogen_runner.suite.folder import Suite
from kogen_runner.world.build import has_fake

STEPS: dict[str, type[Step]] = {
    "approve": kogen.Approve,
    "assert": flow.Assert,
    "auth": kogen.Auth,
    "cache_replay": kogen.CacheReplay,
    "capture": flow.Capture,
    "commit": repository.Commit,
    "eventually": flow.Eventually,
    "fake": flow.Fake,
    "git": commands.Git,
    "intent": kogen.Intent,
    "origin_commit": repository.OriginCommit,
    "preservation_fault": kogen.PreservationFault,
    "push": repository.Push,
    "remove": files.Remove,
    "run": commands.Run,
    "sh": commands.Sh,
    "signal": commands.Signal,
    "skip_if": flow.SkipIf,
    "sleep": flow.Sleep,
    "snapshot": repository.Snapshot,
    "symlink": files.Symlink,
    "synthetic_run": kogen.SyntheticRun,
    "wait": commands.Wait,
    "wait_until": flow.WaitUntil,
    "write": files.Write,
}


def kind_of(step: dict[str, Any]) -> str:
    """Its first key, wherever a tool that sorts keys has put it. Two kinds are also keys of a `run` step."""
    return min(step, key=lambda key: (key not in STEPS, key == "capture", key == "signal"), default="")


def parse_steps(case: Case) -> list[tuple[str, Step]]:
    steps = []
    for number, raw in enumerate(case.steps, 1):
        if (kind := kind_of(raw)) not in STEPS:
            raise InvalidInput(f"step {number}", f'unknown kind of step "{kind}"{suggest(kind, STEPS)}')
        try:
            steps.append((kind, convert(raw, STEPS[kind])))
        except InvalidInput as error:
            raise InvalidInput(f"step {number} ({kind})", str(error)) from None
    return steps


def validate(raw: dict[str, Any], suite: Suite) -> None:
    """Refuses an instance with anything in it that the runner would not understand."""
    case = convert(raw, Case)
    parse_steps(case)
    kogen_fake.parse_script(case.script)
    convert(case.fake_config, kogen_fake.Settings, "fake_config")
    if case.script and not has_fake(case, suite.manifest):
        raise InvalidInput("script", 'would never be served; set "fake": true')
    if case.fixture not in (None, "none"):
        suite.fixture(str(case.fixture))
