"""One model request, and the only layer that retries it (§4.5, §4.9.4)."""

import random
import time
from collections.abc import Callable

from kogen_control.cli.project import Project
from kogen_control.common import Failure, Json, append_line, compact, scaled, since_ms
from kogen_control.provider import http
from kogen_control.provider.account import Account
from kogen_control.provider.clock import SCHEDULING_GRACE_S, Clock, Wall, WallReached
from kogen_control.provider.credentials import redact
from kogen_control.provider.errors import ProviderError, error, http_error
from kogen_control.provider.sse import Reply, Stream, text_in
from kogen_control.provider.wire import Conversation, Wire

FIRST_BYTE_MS, IDLE_MS, ATTEMPT_MS = 120_000, 90_000, 1_200_000
BACKOFF_MS = (2000, 4000, 8000, 16_000, 32_000, 60_000)
ATTEMPT_CAP = 4
OVERLOADS_BEFORE_SWITCH = 2
PAUSE_MS, PAUSE_TOTAL_MS = 300_000, 86_400_000
CONTINUED = ("timeout", "stall", "transport", "malformed")
CONTINUATION = (
    "The response stream was interrupted. Continue the same turn from the received progress above. Preserve its "
    "findings and constraints; do not restart the task or repeat completed work. Proposed tool calls above were not "
    "executed; reissue any still needed."
)


class Client:
    """The provider as one run sees it. A Build pauses on a usage limit or a lost login; shaping does not."""

    def __init__(self, project: Project, run_dir: str, record: Callable[..., None], pauses: bool) -> None:
        self.config = project.config
        self.account = Account(project.provider, project.account)
        self.wire = Wire(project.config, self.account, run_dir)
        self.clock = Clock()
        self.run_dir = run_dir
        self.record = record
        self.pauses = pauses
        self.waited_ms = 0
        self.attempts: list[Json] = []  # the request journal: one row for each HTTP attempt
        self.output_limit: int | None = None  # only the witness path has one (§3.2.7)

    @property
    def output_tokens(self) -> int:
        return sum(row["tokens"]["output"] or 0 for row in self.attempts)

    @property
    def out_of_tokens(self) -> bool:
        return self.output_limit is not None and self.output_tokens >= self.output_limit

    def respond(self, talk: Conversation, wall: Wall | None = None) -> Reply:
        """The model's next reply, whose items are appended to the conversation."""
        self.wire.refuse_unsupported(talk)
        if self.out_of_tokens:
            raise WallReached
        return _Request(self, talk, wall).run()


class _Request:
    def __init__(self, client: Client, talk: Conversation, wall: Wall | None) -> None:
        self.client = client
        self.talk = talk
        self.wall = wall
        self.started = time.monotonic()
        self.where = {"stage": talk.stage, "rung": talk.rung}
        self.progress: list[Json] = []
        self.rows: list[Json] = []
        self.failures = self.capped = self.overloads = 0
        self.token: str | None = None  # the access token last sent
        self.rejected: str | None = None
        self.paused_for_login = False
        self.last_error: ProviderError | None = None

    def run(self) -> Reply:
        while True:
            if self.wall and self.wall.spent:
                raise self.at_wall()
            try:
                reply = self.attempt()
            except ProviderError as problem:
                self.recover_from(problem)
            else:
                self.talk.items += reply.items
                self.record_stage()
                with open(f"{self.client.run_dir}/transcript.jsonl", "ab", buffering=0) as transcript:
                    transcript.write(redact(compact(self.where | {"items": reply.items})) + b"\n")
                return reply._replace(text=text_in(self.progress) + reply.text)

    def at_wall(self) -> Exception:
        """Provider trouble that eats the wall is the provider's fault, never the Intent's."""
        if self.last_error is None:
            return WallReached()
        self.last_error.out_of_wall = True
        return self.last_error

    def attempt(self) -> Reply:
        client, talk, provider = self.client, self.talk, self.client.account.provider
        begun = time.monotonic()  # the first-byte clock includes the refresh lock and the credential
        done_by = begun + min(scaled(ATTEMPT_MS), self.wall.left_s() if self.wall else float("inf"))
        self.token = None
        try:
            credential = client.account.credential(self.rejected)
        except Failure as failure:
            raise ProviderError(failure.reason, failure.detail) from None
        self.token = credential["access_token"]
        headers, body = client.wire.headers(talk, credential), client.wire.body(talk)
        idle_s = scaled(IDLE_MS) + SCHEDULING_GRACE_S
        answer = http.exchange(client.wire.url, headers, body, begun + scaled(FIRST_BYTE_MS), idle_s, done_by)

        streamed = 200 <= answer.status < 300
        stream = Stream(answer.body if streamed and answer.cut != "oversize" else b"", whole=not answer.cut)
        row = self.open_row(stream.usage())
        try:
            if answer.status and not streamed:
                raise http_error(provider, answer.status, answer.body)
            if answer.cut and not stream.failure and stream.incomplete is None:
                raise error(provider, answer.cut)
            return stream.reply(provider)
        except ProviderError as problem:
            row["outcome"] = problem.reason
            row["cut_after_ms"] = since_ms(begun) if streamed and answer.body else None
            problem.items = stream.progress()
            raise
        finally:
            row["wall_ms"] = since_ms(begun)
            append_line(f"{client.run_dir}/requests.jsonl", row)

    def open_row(self, usage: Json) -> Json:
        wire, thread = self.client.wire, self.client.wire.thread_id(self.talk)
        row = {
            **self.where,
            **self.talk.model._asdict(),
            "role": self.talk.role,
            "attempt": len(self.rows) + 1,
            "outcome": "completed",
            "resumed": bool(self.progress),
            "cut_after_ms": None,
            "total_input": usage.pop("total_input"),
            "tokens": usage,
            "prompt_cache_key": wire.cache_key,
            "cache_key": wire.cache_key,
            "thread_id": thread,
            "conversation_id": thread,
        }
        self.rows.append(row)
        self.client.attempts.append(row)
        return row

    def record_stage(self) -> None:
        self.client.record("model_stage", **self.rows[-1] | {"wall_ms": since_ms(self.started)})

    def recover_from(self, problem: ProviderError) -> None:
        """Make ready for another attempt, or raise."""
        kind = problem.reason
        self.overloads = self.overloads + 1 if kind == "overload" else 0
        if kind == "login":
            self.after_login_error(problem)
        elif kind == "usage_limit":
            self.pause(problem)
        elif kind == "overload" or kind in CONTINUED:
            if self.wall and self.wall.spent and kind == "timeout":
                raise self.at_wall()
            self.after_transient_error(problem)
        else:
            if kind == "incomplete":
                self.record_stage()
            raise problem

    def after_login_error(self, problem: ProviderError) -> None:
        """One forced refresh, then one pause in which the user may sign in again."""
        if not self.client.account.refreshable or self.paused_for_login:
            raise problem
        if self.token and not self.rejected:
            self.rejected = self.token
        else:
            self.paused_for_login = True
            self.pause(problem)

    def pause(self, problem: ProviderError) -> None:
        client = self.client
        if not client.pauses or client.waited_ms + PAUSE_MS > PAUSE_TOTAL_MS:
            raise problem
        client.waited_ms += PAUSE_MS
        client.record("provider_wait", reason=problem.reason, wait_ms=PAUSE_MS, budget_paused=True)
        client.clock.pause(PAUSE_MS)

    def after_transient_error(self, problem: ProviderError) -> None:
        client, talk, kind = self.client, self.talk, problem.reason
        self.last_error = problem
        self.failures += 1
        wall_pays = kind in ("timeout", "stall", "transport") or (
            kind == "overload" and not client.config.model_fallback
        )
        self.capped += not (self.wall and wall_pays)
        if self.capped >= ATTEMPT_CAP:
            raise problem
        if problem.items and kind in CONTINUED:
            self.progress += problem.items
            talk.items += problem.items
            talk.tell(CONTINUATION)

        fallback = client.config.fallback_for(talk.role)
        if self.overloads >= OVERLOADS_BEFORE_SWITCH and fallback and fallback != talk.model:
            client.record(
                "provider_switch", **self.where, from_model=str(talk.model), to_model=str(fallback), delay_ms=0
            )
            talk.model = fallback
            talk.items = [item for item in talk.items if "encrypted_content" not in item]
            return
        ceiling = BACKOFF_MS[min(self.failures, len(BACKOFF_MS)) - 1]
        delay_ms = random.randint(ceiling // 2, ceiling)
        if self.wall and scaled(delay_ms) > self.wall.left_s():
            raise self.at_wall()
        client.record("provider_retry", **self.where, reason=kind, delay_ms=delay_ms)
        client.clock.pause(delay_ms, SCHEDULING_GRACE_S if kind == "timeout" else 0)
