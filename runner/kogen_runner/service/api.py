"""The routes under /api."""

import asyncio
import contextlib
import tempfile
from typing import IO, Annotated

import msgspec
import structlog
from aiohttp import BodyPartReader, web

from kogen_fake.validation import InvalidInput, convert, parse_json
from kogen_runner.results import html, junit
from kogen_runner.service import model
from kogen_runner.service.call import Call, Refused, Route
from kogen_runner.service.liveness import count_workers
from kogen_runner.service.model import MIB, Change, Run, Submission, Token
from kogen_runner.service.runs import ACTIVE_RUNS, HISTORY, KeyReused, TooManyRuns

_POLL_S = 0.2
_KEEPALIVE_POLLS = 25
_LATEST = 1e12


class Page(msgspec.Struct, forbid_unknown_fields=True):
    before: Annotated[float, msgspec.Meta(ge=0, le=_LATEST, description="Only runs created before this.")] = _LATEST
    limit: Annotated[int, msgspec.Meta(ge=1, le=200)] = HISTORY


class Listing(Page):
    project: model.Project | None = None


def query(call: Call, type_: type[Page]) -> Listing:
    try:
        return Listing(**msgspec.structs.asdict(msgspec.convert(dict(call.request.query), type_, strict=False)))
    except msgspec.ValidationError as error:
        raise InvalidInput("the query", str(error)) from None


async def caller(call: Call) -> model.Caller:
    """What the token reaches, and what the service can take."""
    workers = await asyncio.to_thread(count_workers, call.runs.database)
    return model.Caller(call.holder.project, call.upload_bytes, workers)


async def submit(call: Call) -> web.Response:
    """Submit a run. With an `Idempotency-Key` that the project has used, the answer is 200 and that run."""
    key = convert(call.request.headers.get("Idempotency-Key") or None, model.Line | None, "Idempotency-Key")  # type: ignore[arg-type]
    if key and not key.isascii():
        raise InvalidInput("Idempotency-Key", "must be ASCII")
    with contextlib.ExitStack() as stack:
        parts = await _parts(call, stack)
        document = parts.pop("submission").read(MIB + 1) if "submission" in parts else b"{}"
        if len(document) > MIB:
            raise Refused(413, 'the part "submission" is larger than 1 MiB')
        submission = convert(parse_json(document, "submission"), Submission, "submission")
        submission.project = call.project(submission.project) or "default"
        try:
            run, new = await asyncio.to_thread(call.runs.create, submission, parts, key)
        except KeyReused as earlier:
            raise Refused(409, f"the run {earlier} has this idempotency key, but other content") from None
        except TooManyRuns:
            raise Refused(429, f"the project already has {ACTIVE_RUNS} runs waiting or running") from None
    structlog.get_logger().info("submitted", run=run, project=submission.project, new=new)
    body, headers = msgspec.json.encode(await asyncio.to_thread(call.runs.get, run)), {"Location": f"/api/runs/{run}"}
    return web.json_response(body=body, status=201 if new else 200, headers=headers)


async def _parts(call: Call, stack: contextlib.ExitStack) -> dict[str, IO[bytes]]:
    too_large = Refused(413, f"a submission may hold {call.upload_bytes // MIB} MiB")
    if (call.request.content_length or 0) > call.upload_bytes:
        raise too_large
    if call.request.content_type != "multipart/form-data":
        raise Refused(415, "send multipart/form-data")
    parts: dict[str, IO[bytes]] = {}
    try:
        async for part in await call.request.multipart():
            if not isinstance(part, BodyPartReader) or part.name not in {"submission", "implementation", "suite"} - {
                *parts
            }:
                raise Refused(400, 'the parts are "submission", "implementation" and "suite", each at most once')
            file = parts[part.name] = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            while not part.at_eof():
                file.write(await part.read_chunk(MIB))
                if call.request.content.total_bytes > call.upload_bytes:
                    raise too_large
            if not file.tell():
                raise Refused(400, f'the part "{part.name}" is empty')
            file.seek(0)
    except (ValueError, AssertionError) as error:
        raise Refused(400, f"the body is not well-formed multipart: {error}") from None
    if "implementation" not in parts:
        raise Refused(400, 'the part "implementation" is missing')
    return parts


async def list_runs(call: Call) -> list[Run]:
    """List runs, newest first."""
    asked = query(call, Listing)
    return await asyncio.to_thread(call.runs.latest, call.project(asked.project), asked.before, asked.limit)


async def status(call: Call) -> Run:
    """A run's state and gate."""
    return await call.run()


async def cancel(call: Call) -> Run:
    """Cancel a run. One that has ended stays as it is."""
    await asyncio.to_thread(call.runs.end, (await call.run()).id, "cancelled", "it was cancelled")
    return await call.run()


async def events(call: Call) -> web.StreamResponse:
    """Follow a run. `run` events hold a Run, and `case` events a line of its results.

    Case events are numbered, and `Last-Event-ID` resumes after one. The last event, `end`, holds the ended Run.
    """
    last = call.request.headers.get("Last-Event-ID", "0")
    if not (last.isascii() and last.isdecimal() and len(last) < 10):
        raise InvalidInput("Last-Event-ID", "not the id of an event")
    run, sent, shown, polls = await call.run(), int(last), None, 0
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    await response.prepare(call.request)
    while True:
        active, frames = run.state in model.ACTIVE, []
        if shown != (shown := (run.state, run.total)) or (polls := polls + 1) % _KEEPALIVE_POLLS == 0:
            frames.append(b"event: run\ndata: %b\n\n" % msgspec.json.encode(run))
        for sent, result in await asyncio.to_thread(call.runs.finished_after, run.id, sent):  # noqa: B020
            frames.append(b"id: %d\nevent: case\ndata: %b\n\n" % (sent, result))
        await response.write(b"".join(frames))
        if not active:
            await response.write(b"event: end\ndata: %b\n\n" % msgspec.json.encode(run))
            return response
        await asyncio.sleep(_POLL_S)
        run = await call.run()


async def results(call: Call) -> bytes:
    """The results file, so far."""
    found = await asyncio.to_thread(call.runs.results, (await call.run()).id)
    return msgspec.json.Encoder().encode_lines([found.meta, *found.cases])


async def junit_report(call: Call) -> bytes:
    """The JUnit report."""
    run = await call.run()
    return await asyncio.to_thread(lambda: junit.render(call.runs.results(run.id)).encode())


async def html_report(call: Call) -> web.Response:
    """The HTML report."""
    run = await call.run()
    page = await asyncio.to_thread(lambda: html.render(call.runs.results(run.id)))
    # It has a policy of its own. This one gives it an origin of its own too.
    return web.Response(
        text=page, content_type="text/html", headers={"Content-Security-Policy": "sandbox allow-scripts"}
    )


async def evidence(call: Call) -> web.Response:
    """The worlds of a case that failed or erred, as a tar archive for `inspect`."""
    run = await call.run()
    if (data := await asyncio.to_thread(call.runs.evidence, run.id, call.request.match_info["case"])) is None:
        raise Refused(404, "no evidence was kept for this case")
    headers = {"Content-Disposition": 'attachment; filename="evidence.tar.gz"'}
    return web.Response(body=data, content_type="application/gzip", headers=headers)


async def history(call: Call) -> list[Change]:
    """A project's runs, newest first, each with what it broke and fixed."""
    asked, project = query(call, Page), call.request.match_info["project"]
    call.project(project)
    return await asyncio.to_thread(call.runs.history, project, asked.before, asked.limit)


async def create_token(call: Call) -> Token:
    """Make a token for a project."""
    wanted = convert(parse_json(await call.request.read(), "body"), model.NewToken)
    return await asyncio.to_thread(call.tokens.create, wanted.project)


async def list_tokens(call: Call) -> list[Token]:
    """List the projects' tokens."""
    return await asyncio.to_thread(call.tokens.all)


async def revoke_token(call: Call) -> None:
    """Revoke a token."""
    if not await asyncio.to_thread(call.tokens.revoke, call.request.match_info["token"]):
        raise Refused(404, "no such token")


ROUTES = [
    Route("GET", "/api/caller", caller, model.Caller),
    Route("POST", "/api/runs", submit, Run, takes="multipart/form-data", status=201),
    Route("GET", "/api/runs", list_runs, list[Run], query=Listing),
    Route("GET", "/api/runs/{run}", status, Run),
    Route("POST", "/api/runs/{run}/cancel", cancel, Run),
    Route("GET", "/api/runs/{run}/events", events, "text/event-stream"),
    Route("GET", "/api/runs/{run}/results.jsonl", results, "application/x-ndjson"),
    Route("GET", "/api/runs/{run}/junit.xml", junit_report, "application/xml"),
    Route("GET", "/api/runs/{run}/report.html", html_report, "text/html"),
    Route("GET", "/api/runs/{run}/evidence/{case}", evidence, "application/gzip"),
    Route("GET", "/api/projects/{project}/history", history, list[Change], query=Page),
    Route("POST", "/api/tokens", create_token, Token, takes=model.NewToken, operator=True, status=201),
    Route("GET", "/api/tokens", list_tokens, list[Token], operator=True),
    Route("DELETE", "/api/tokens/{token}", revoke_token, None, operator=True, status=204),
]
