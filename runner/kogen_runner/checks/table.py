"""The assertions: each key of an `assert` object, the type of its value, and the function that checks it."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

import msgspec

from kogen_runner.checks import files, journal, repository, requests, secrets, sequences, trajectory
from kogen_runner.checks.inspection import Inspection
from kogen_runner.findings import Findings
from kogen_runner.kogen import oracles
from kogen_runner.values import Checked, Matcher, Strict
from kogen_runner.world.placeholders import expand
from kogen_runner.world.world import World


class Assertion(NamedTuple):
    type: Any
    check: Callable[[Any, Inspection], Awaitable[None]]


async def _variables(wanted: dict[str, Matcher], seen: Inspection) -> None:
    for name, matcher in wanted.items():
        seen.findings.match(f"variable {name}", matcher.raw, seen.world.variable(name))


ASSERTIONS = {
    "argv_max": Assertion(int, files.check_argv_max),
    "checkout_clean": Assertion(bool, repository.check_clean),
    "checkout_unchanged": Assertion(str, repository.check_unchanged),
    "events": Assertion(journal.Events, journal.check_events),
    "fake_oauth": Assertion(Matcher, requests.check_oauth),
    "fake_oauth_count": Assertion(dict[str, Matcher], requests.check_oauth_count),
    "fake_remaining": Assertion(list[str], requests.check_remaining),
    "fake_request_count": Assertion(requests.RequestCount, requests.check_count),
    "fake_request_sequences": Assertion(list[sequences.Sequence], sequences.check_sequences),
    "fake_requests": Assertion(list[requests.RequestCheck], requests.check_requests),
    "files": Assertion(dict[str, bool | files.FileCheck], files.check_files),
    "git": Assertion(list[repository.GitCheck], repository.check_git),
    "glob_count": Assertion(dict[str, Matcher], files.check_glob_count),
    "json_file_lines": Assertion(dict[str, Matcher], files.check_json_lines),
    "no_secrets": Assertion(secrets.Places, secrets.check_no_secrets),
    "prompt_cache_keys": Assertion(bool | oracles.OfSlug, oracles.check_prompt_cache_keys),
    "ref_count": Assertion(dict[str, Matcher], repository.check_ref_count),
    "refs": Assertion(dict[str, Matcher], repository.check_refs),
    "run_json": Assertion(journal.RunJson, journal.check_run_json),
    "runs_count": Assertion(dict[str, Matcher], journal.check_runs_count),
    "trajectory": Assertion(list[trajectory.Trajectory], trajectory.check_trajectories),
    "v13": Assertion(oracles.Oracle, oracles.check_oracle),
    "vars": Assertion(dict[str, Matcher], _variables),
}

_Assertions = msgspec.defstruct(
    "Assertions",
    [
        *((key, assertion.type, msgspec.UNSET) for key, assertion in ASSERTIONS.items()),
        ("refs_in", Literal["origin", "checkout"], "origin"),
        ("success", str, ""),
        ("fail", str, ""),
    ],
    bases=(Strict,),
)


class Assertions(Checked):
    """An `assert` object. Its placeholders are expanded each time that it is checked."""

    shape = _Assertions


async def check_all(assertions: Assertions, world: World, findings: Findings) -> None:
    """Every assertion is checked, so that all failures are reported together."""
    seen = Inspection(world, findings, assertions.typed.refs_in)
    findings.messages = assertions.typed.success, assertions.typed.fail
    for key, raw in assertions.raw.items():
        if key in ASSERTIONS:
            with findings.needing_evidence():
                expanded = await expand(world, raw)
                typed = assertions if expanded is raw else Assertions({key: expanded})
                await ASSERTIONS[key].check(getattr(typed.typed, key), seen)
