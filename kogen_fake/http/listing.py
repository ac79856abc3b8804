"""Journals over HTTP: filtered, paged and followed live, without holding up other requests."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from contextlib import aclosing, suppress
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from aiohttp import web

from kogen_fake.journal.store import Journal, R
from kogen_fake.session import Session
from kogen_fake.validation import InvalidInput, suggest

_WRITE_BYTES = 256 * 1024
_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class Page(msgspec.Struct):
    since: _Count = 0
    limit: _Count | None = None
    follow: bool = False

    def accepts(self, record: Any) -> bool:
        return True


class OAuthQuery(Page):
    kind: str | None = None

    def accepts(self, record: Any) -> bool:
        return self.kind in (None, record.kind)


class RequestQuery(Page):
    view: Literal["full", "summary"] = "full"
    role: str | None = None
    step: str | None = None
    turn: int | None = None
    conversation: int | None = None
    unmatched: bool | None = None

    def accepts(self, record: Any) -> bool:
        return (
            self.role in (None, record.role)
            and self.step in (None, record.step)
            and self.turn in (None, record.turn)
            and self.conversation in (None, record.conversation)
            and self.unmatched in (None, record.mismatch is not None)
        )


Q = TypeVar("Q", bound=msgspec.Struct)


def parse_query(query: Mapping[str, str], type_: type[Q]) -> Q:
    for name in query:
        if name not in type_.__struct_fields__:
            raise InvalidInput("query", f'unknown parameter "{name}"{suggest(name, type_.__struct_fields__)}')
    try:
        return msgspec.convert(dict(query), type_, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput("query", str(error)) from None


async def changes(session: Session) -> AsyncGenerator[None, None]:
    """Yields at once, and again after each change, until the session is deleted."""
    changed = asyncio.Event()
    session.watchers.append(changed.set)
    try:
        while not session.closed:
            changed.clear()
            yield
            await changed.wait()
    finally:
        session.watchers.remove(changed.set)


async def send(
    request: web.BaseRequest,
    content_type: str,
    pieces: AsyncGenerator[bytes, None],
    headers: dict[str, str] | None = None,
) -> web.StreamResponse:
    response = web.StreamResponse(
        headers={"Content-Type": content_type, "Cache-Control": "no-store", **(headers or {})}
    )
    with suppress(ConnectionError):
        await response.prepare(request)
        async with aclosing(pieces):
            async for piece in pieces:
                await response.write(piece)
    return response


async def records(
    request: web.BaseRequest, session: Session, journal: Journal[R], query: Page, view: Callable[[Session, R], Any]
) -> web.StreamResponse:
    def selected(since: int) -> Iterable[R]:
        return filter(query.accepts, journal.since(since))

    async def as_list(page: list[R]) -> AsyncGenerator[bytes, None]:
        batch = bytearray(b"[")
        for number, record in enumerate(page):
            batch += (b"," if number else b"") + msgspec.json.encode(view(session, record))
            if len(batch) > _WRITE_BYTES:
                yield bytes(batch)
                batch.clear()
                await asyncio.sleep(0)
        yield bytes(batch + b"]")

    async def as_lines() -> AsyncGenerator[bytes, None]:
        index, epoch, sent = query.since, session.epoch, 0
        line: Any
        async with aclosing(changes(session)) as woken:
            async for _ in woken:
                while sent != query.limit and (epoch != session.epoch or index < journal.total):
                    if epoch != session.epoch:
                        line, index, epoch = {"cleared": True}, 0, session.epoch
                    elif (record := journal.get(index)) is None:
                        line, index = {"dropped": journal.dropped - index}, journal.dropped
                    else:
                        index += 1
                        if not query.accepts(record):
                            continue
                        line, sent = view(session, record), sent + 1
                    yield msgspec.json.encode(line) + b"\n"
                    await asyncio.sleep(0)
                if sent == query.limit:
                    return

    counts = {"X-Fake-Total": str(journal.total), "X-Fake-Dropped": str(journal.dropped)}
    if query.follow:
        return await send(request, "application/x-ndjson", as_lines(), counts)
    return await send(request, "application/json", as_list(list(islice(selected(query.since), query.limit))), counts)
