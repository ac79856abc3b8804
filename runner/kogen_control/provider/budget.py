"""The tool-result budget (§4.9.3). There is no I/O here."""

import base64

BYTES_PER_TOKEN = 4
NOT_UTF8 = b"[non-UTF-8 output, base64 encoded]\n"
NOTICE = (
    "\n[truncated/range: {total} bytes; shown byte ranges {ranges}; "
    "retrieve with tool_output handle={handle}, output_offset and output_limit]\n"
)


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def as_utf8(data: bytes) -> bytes:
    return data if is_utf8(data) else NOT_UTF8 + base64.b64encode(data)


def bounded(text: bytes, handle: str, tokens: int, offset: int = 0, limit: int | None = None) -> bytes:
    """What the model sees of a UTF-8 result: all of it, one range, or the head and the tail of that range."""
    cap = tokens * BYTES_PER_TOKEN
    start = _boundary(text, offset, 1)
    end = max(_boundary(text, len(text) if limit is None else offset + limit, -1), start)
    if (start, end) == (0, len(text)) and end <= cap:
        return text

    def notice(*ranges: tuple[int, int]) -> bytes:
        shown = ", ".join(f"{low}-{high}" for low, high in ranges)
        return NOTICE.format(total=len(text), ranges=shown, handle=handle).encode()

    if end - start + len(notice((start, end))) <= cap:
        return text[start:end] + notice((start, end))
    # The notice's length depends on the ranges that it names, so shrink them until the whole fits.
    room = cap - len(notice((start, start), (start, end)))
    while True:
        head, tail = _boundary(text, start + room // 2, -1), _boundary(text, end - (room - room // 2), 1)
        shown = text[start:head] + notice((start, head), (tail, end)) + text[tail:end]
        if len(shown) <= cap:
            return shown
        room -= 1


def _boundary(text: bytes, position: int, inward: int) -> int:
    """The nearest position, in the given direction, that does not split a code point."""
    position = min(position, len(text))
    while 0 < position < len(text) and text[position] & 0xC0 == 0x80:
        position += inward
    return position
