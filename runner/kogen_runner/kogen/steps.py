"""The steps that only a Kogen case has."""

import os
import secrets
import time
from typing import Any, ClassVar

import orjson
from msgspec import UNSET, UnsetType

from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.checks.output import Expectation
from kogen_runner.findings import Findings, Note
from kogen_runner.kogen import cache_replay, preservation_fault, seams
from kogen_runner.kogen.layout import DEFAULT_SLUG
from kogen_runner.steps.base import Captures, Step
from kogen_runner.steps.commands import Run
from kogen_runner.steps.repository import commit, push
from kogen_runner.suite.folder import read_json, read_text
from kogen_runner.values import Matcher, Strict, Text, joined
from kogen_runner.world.folders import write_file
from kogen_runner.world.git import EMAIL, NAME
from kogen_runner.world.placeholders import expand
from kogen_runner.world.world import World

_DEAD_PID = 2**22 - 1  # Linux reaches it only with its highest pid_max, and macOS never.


class IntentFiles(Strict):
    verbatim: ClassVar = ("intent_text", "test_text", "replace")
    slug: str = DEFAULT_SLUG
    template: str | None = None
    intent_text: Text | None = None
    test_text: Text | None = None
    replace: dict[str, str] = {}
    test: bool = True
    commit: bool = True
    message: str | None = None
    push: bool = False

    def content(self, given: Text | None, pattern: str, world: World) -> bytes:
        if given is None:
            name, folder = self.template or self.slug, world.suite.templates / "intents"
            if not (found := sorted((folder / name).glob(pattern))):
                known = (path.name for path in folder.glob("*") if path.name != name)
                raise InvalidInput("intent", f'there is no {pattern} in a template "{name}"{suggest(name, known)}')
            given = read_text(found[0])
        text = joined(given)
        for old, new in self.replace.items():
            text = text.replace(old, new)
        return text.encode()


class Intent(Step):
    intent: str | IntentFiles

    async def perform(self, world: World, findings: Findings) -> None:
        files = IntentFiles(self.intent) if isinstance(self.intent, str) else self.intent
        write_file(world.kogen.intent(files.slug), files.content(files.intent_text, "intent.md", world))
        if files.test:
            write_file(world.kogen.test(files.slug), files.content(files.test_text, "test*", world))
        if files.commit:
            await commit(world, world.checkout, files.message or f"Add {files.slug} Intent", [".kogen"], True)
        if files.push:
            await push(world)


class Approval(Strict):
    slug: str = DEFAULT_SLUG
    args: list[str] = []
    expect: Expectation | None = None


class Approve(Step):
    approve: str | Approval
    capture: Captures = {}

    async def perform(self, world: World, findings: Findings) -> None:
        wanted = Approval(self.approve) if isinstance(self.approve, str) else self.approve
        line = rf"(?m)^approved {wanted.slug} [0-9a-f]{{8}} \(approval [0-9a-f]{{8}}\); it is queued$"
        argv = [world.suite.manifest.command, "intent", "approve", wanted.slug]
        argv += [world.kogen.approval_hash(wanted.slug)[:8], *wanted.args]
        expect = wanted.expect or Expectation({"exit": 0, "stdout_regex": line})
        await Run(run=argv, expect=expect, capture=self.capture).perform(world, findings)


class AuthFile(Strict):
    expired: bool = False


class Auth(Step):
    auth: AuthFile

    async def perform(self, world: World, findings: Findings) -> None:
        seams.write_auth(world.auth_path, self.auth.expired)


class PastRun(Strict):
    slug: str = DEFAULT_SLUG
    run_id: str | None = None
    status: str = "failed"
    age_ms: int = 120_000
    approval_commit: str | None = None
    landing: dict[str, Any] | None = None
    owner_pid: int | str = _DEAD_PID
    events: list[dict[str, Any]] = []
    finished: bool | dict[str, Any] = False
    reason: str | None = None
    rung: str | int | None = None
    verdict: str = "none"
    candidate_diff: Text | None = None
    mtime_ms: int | None = None


class SyntheticRun(Step):
    """Writes the record of a Build that never ran (§2.8)."""

    synthetic_run: PastRun

    async def perform(self, world: World, findings: Findings) -> None:
        run, started = self.synthetic_run, time.time_ns() // 1_000_000 - self.synthetic_run.age_ms
        run_id = run.run_id or secrets.token_hex(16)
        approval = run.approval_commit or await expand(world, f"{{approval_commit:{run.slug}}}")
        record = {
            "schema": 2,
            "run_id": run_id,
            "slug": run.slug,
            "approval_sha256": world.kogen.approval_hash(run.slug),
            "approval_commit": approval,
            "target_branch": world.case.base_branch,
            "status": run.status,
            "landing": run.landing,
            "owner_pid": int(run.owner_pid),
            "owner_started_ms": started,
            "started_ms": started,
        }
        events = [_started(approval, await expand(world, "{base_sha}")), *run.events]
        if run.status != "running" or run.finished:
            outcome = {"status": run.status, "reason": run.reason, "rung": run.rung, "verdict": run.verdict}
            changes = run.finished if isinstance(run.finished, dict) else {}
            events.append({"event": "finished", **outcome, "advisory_items": [], **changes})
        lines = (orjson.dumps({"ts": started + 1000 * n} | event) + b"\n" for n, event in enumerate(events))

        folder = world.kogen.state_root / "runs" / run_id
        (folder / "logs").mkdir(parents=True, exist_ok=True)
        write_file(folder / "events.jsonl", b"".join(lines))
        write_file(folder / "run.json", orjson.dumps(record))
        if run.candidate_diff is not None:
            write_file(folder / "candidate.diff", joined(run.candidate_diff).encode(), 0o600)
        if run.mtime_ms is not None:
            os.utime(folder / "run.json", ns=(run.mtime_ms * 1_000_000,) * 2)


def _started(approval: str, base: str) -> dict[str, Any]:
    return {
        "event": "started",
        "approval_commit": approval,
        "approved_by": f"{NAME} <{EMAIL}>",
        "base_sha": base,
        "recipe": "ladder",
        "max_rungs": 3,
        "roles": {},
        "land": "green-or-advisory",
        "budget_ms": 3_600_000,
        "credential_source": "injected",
        "credential_label": "default",
        "sandbox": "confined",
    }


class Replaying(Strict):
    fixture: str
    expect: Matcher | UnsetType = UNSET
    reject: str | None = None

    def __post_init__(self) -> None:
        if (self.expect is UNSET) == (self.reject is None):
            raise ValueError('give either "expect" or "reject"')


class CacheReplay(Step):
    cache_replay: Replaying

    async def perform(self, world: World, findings: Findings) -> None:
        wanted, document = self.cache_replay, read_json(world.suite.data / self.cache_replay.fixture)
        try:
            report = cache_replay.account(document)
        except InvalidInput as refusal:
            if wanted.reject is None:
                findings.check("the replay", False, Note("a report"), str(refusal))
            else:
                findings.check("the refusal", wanted.reject in str(refusal), wanted.reject, str(refusal), "to contain")
        else:
            if wanted.expect is UNSET:
                findings.fail("the replay", "a refusal", "a report")
            else:
                findings.match("the report", wanted.expect.raw, report)


class PreservationFault(Step):
    preservation_fault: Any

    async def perform(self, world: World, findings: Findings) -> None:
        await preservation_fault.provide(world)
