"""Putting a step's reply on the wire: its side effect, delays, pieces and ending."""

import asyncio
import socket
import struct

from aiohttp import web

from kogen_fake.journal.record import Record
from kogen_fake.responses.pacing import schedule
from kogen_fake.responses.render import Rendered
from kogen_fake.script.steps import Step
from kogen_fake.session import Session

_STREAM = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n"
)
_DOCUMENT = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
_KEEPALIVE_S = 0.1
_PIECES_A_TURN = 64
_RESET_AFTER_S = 0.05  # a reset discards what the client has not read yet


class OneWrite(web.StreamResponse):
    """A plain 200 reply on a kept-alive HTTP/1.1 connection, as one write.

    This skips aiohttp's work on headers, which is a sixth of the time of a small request.
    """

    keep_alive = True

    def __init__(self, body: bytes, *, streamed: bool) -> None:
        self._data = (_STREAM if streamed else _DOCUMENT) % (len(body), body)

    async def prepare(self, request: web.BaseRequest) -> None:
        await request.writer.write(self._data)

    async def write_eof(self, data: bytes = b"") -> None:
        pass


async def deliver(
    request: web.BaseRequest, session: Session, step: Step, record: Record, reply: Rendered
) -> web.StreamResponse:
    response = web.StreamResponse(status=reply.status, headers=reply.headers)
    record.outcome, record.sent_bytes = "open", 0
    session.open_replies += 1
    try:
        early = step.side_effect_sh is not None and step.side_effect_keepalive and reply.streamed
        if step.side_effect_sh is not None:
            await _side_effect(request, session, step, response if early else None)
        if step.first_byte_ms:
            await asyncio.sleep(step.first_byte_ms * session.time_scale / 1000)
        frames = reply.filled(record.blanks())
        if not reply.streamed and reply.ending == "complete":
            response.content_length = sum(map(len, frames))
        await response.prepare(request)
        only_paced = step.chunk_gap_ms and not (step.split_at or step.fragments or step.pad_bytes)
        if only_paced and request.transport and "Transfer-Encoding" in response.headers:
            await _tick(request.transport, frames, record, step.chunk_gap_ms * session.time_scale / 1000)
        elif reply.status not in (204, 304):
            await _send(response, step, frames, record, session.time_scale)
        if step.tail_ms:
            await asyncio.sleep(step.tail_ms * session.time_scale / 1000)
        record.outcome = reply.ending
        if reply.ending != "complete":
            await _break_off(request, reply)
    except ConnectionError:
        pass
    finally:
        session.open_replies -= 1
        if record.outcome == "open":
            record.outcome = "client_gone"
    return response


async def _side_effect(
    request: web.BaseRequest, session: Session, step: Step, keepalive: web.StreamResponse | None
) -> None:
    task, entry = session.side_effects.start(step.id, step.side_effect_sh or "")
    task.add_done_callback(lambda _: session.notify())
    try:
        if keepalive is not None:
            await keepalive.prepare(request)
        while not task.done():
            if keepalive is not None:
                await keepalive.write(b": keepalive\n\n")
            await asyncio.wait([task], timeout=None if keepalive is None else _KEEPALIVE_S)
    finally:
        entry["client_gone"] = not task.done()


async def _send(response: web.StreamResponse, step: Step, frames: list[bytes], record: Record, scale: float) -> None:
    loop = asyncio.get_running_loop()
    due, sent = loop.time(), 0
    for number, (gap, piece) in enumerate(schedule(step, frames, scale), 1):
        if gap:
            due += gap  # from the schedule, not from now, so that lateness does not add up
            await asyncio.sleep(max(due - loop.time(), min(gap, 0.001) if step.split_at or step.fragments else 0))
        elif number % _PIECES_A_TURN == 0:
            await asyncio.sleep(0)  # a write to a client that keeps up never waits
        if piece:
            await response.write(piece)
            record.sent_bytes = sent = sent + len(piece)


async def _tick(transport: asyncio.Transport, frames: list[bytes], record: Record, gap: float) -> None:
    """Evenly paced frames, written from timers: waking a task for each would make thousands of streams late."""
    loop = asyncio.get_running_loop()
    start, finished = loop.time(), loop.create_future()
    timer: asyncio.Handle

    def write(number: int, sent: int) -> None:
        nonlocal timer
        if finished.done() or transport.is_closing():
            return  # the handler is being cancelled
        if frame := frames[number]:
            transport.write(b"%x\r\n%b\r\n" % (len(frame), frame))
            record.sent_bytes = sent = sent + len(frame)
        if number + 1 < len(frames):
            timer = loop.call_at(start + (number + 1) * gap, write, number + 1, sent)
        else:
            finished.set_result(None)

    if frames:
        timer = loop.call_soon(write, 0, 0)
        try:
            await finished
        finally:
            timer.cancel()


async def _break_off(request: web.BaseRequest, reply: Rendered) -> None:
    transport = request.transport
    if transport is None:
        return
    if reply.ending == "stall":
        await asyncio.Event().wait()  # until the client hangs up or the server stops
    if reply.ending == "reset":
        await asyncio.sleep(_RESET_AFTER_S)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        transport.abort()
    else:
        transport.close()
