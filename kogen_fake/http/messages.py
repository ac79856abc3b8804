"""Reading request bodies within their limits, and writing JSON answers."""

import gzip
import io
import sys
import zlib
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError

from kogen_fake import limits


class BadBody(Exception):
    def __init__(self, status: int, code: str, expected: str, observed: str, data: bytes = b"") -> None:
        super().__init__(f"expected {expected}, got {observed}")
        self.status, self.code, self.expected, self.observed, self.data = status, code, expected, observed, data


def json_response(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value), status=status, headers=headers, content_type="application/json"
    )


def error_response(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return json_response({"error": {"message": message}}, status, headers)


def _too_large(limit: int) -> BadBody:
    return BadBody(413, "body_too_large", f"a body of at most {limit // limits.MIB} MiB", "more")


async def read_body(request: web.BaseRequest, limit: int) -> bytes:
    """The whole body, decompressed. Raises BadBody."""
    content, headers = request.content, request.headers
    try:
        if content.is_eof():
            data = content.read_nowait()
        else:
            if (request.content_length or 0) > limit:
                raise _too_large(limit)
            if headers.get("Expect", "").lower() == "100-continue" and request.transport is not None:
                request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            pieces, size = [], 0
            while size <= limit and (piece := await content.readany()):
                pieces.append(piece)
                size += len(piece)
            data = b"".join(pieces)
    except (web.RequestPayloadError, HttpProcessingError) as error:
        raise BadBody(400, "body_unreadable", "a well-framed body", type(error).__name__) from None
    if len(data) <= limit and (encoding := headers.get("Content-Encoding")):
        data = _decompressed(data, encoding.lower(), limit)
    if len(data) > limit:
        raise _too_large(limit)
    return data


def _decompressed(data: bytes, encoding: str, limit: int) -> bytes:
    """At most one byte more than the limit, however well the data was packed."""
    if encoding == "identity":
        return data
    if encoding not in ("gzip", "deflate", "zstd"):
        raise BadBody(415, "unsupported_encoding", "gzip, deflate or zstd", ascii(encoding), data)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        if encoding == "deflate":
            inflater = zlib.decompressobj()
            inflated = inflater.decompress(data, limit + 1)
            if len(inflated) <= limit and not inflater.eof:
                raise EOFError("the data ends early")
            return inflated
        with (gzip.open if encoding == "gzip" else zstd.open)(io.BytesIO(data)) as file:
            return bytes(file.read(limit + 1))
    except (zlib.error, zstd.ZstdError, OSError, EOFError) as error:
        raise BadBody(400, "body_unreadable", f"valid {encoding} data", str(error), data) from None
