import asyncio
import random
import socket

import pytest

from kogen_fake.http.inspection import _ROUTES
from kogen_fake.oauth.realms import ROUTES

TARGETS = [
    *ROUTES,
    *((method, f"/_fake/{name.replace('*', '0')}") for method, name in _ROUTES if name not in ("reset", "rotate-key")),
    *[("POST", "/v1/responses")] * 8,
    ("GET", "/s//_fake"),
    ("OPTIONS", "*"),
]
ODD = [b"", b"\xff\xfe", b"%ff%00", b"[", "é\u202e".encode(), b"a:b@c", b"Basic \xe9", b"Bearer ", b"gzip", b"9" * 30]
HEADERS = [b"Host", b"Origin", b"Authorization", b"Content-Encoding", b"Content-Type", b"thread-id", b"Expect"]
PARAMETERS = [b"redirect_uri=a://", b"state=", b"since=", b"role=", b"grant_type=", b"user_code=", b""]
BODIES = [b"{}", b"[]", b"null", b'{"input": 1e999}', b'{"grant_type": [], "script": 1}', b'"\\ud800"', *ODD]


def odd_request(rng):
    method, path = rng.choice(TARGETS)
    target = rng.choice([b"", b"", b"", b"/" + rng.choice(ODD)]) + path.encode()
    if rng.random() < 0.5:
        target += b"?" + rng.choice(PARAMETERS) + rng.choice(ODD)
    headers = {b"Host": b"localhost", rng.choice(HEADERS): rng.choice(ODD), b"Connection": b"close"}
    body = rng.choice(BODIES)
    lines = [b"%s %s HTTP/1.1" % (method.encode(), target), *map(b": ".join, headers.items())]
    return b"\r\n".join([*lines, b"Content-Length: %d" % len(body), b"", body])


async def test_no_odd_request_gives_a_500_or_spoils_the_journal(serve):
    fake, rng = await serve(), random.Random(1)
    for _ in range(1500):
        reader, writer = await asyncio.open_connection("127.0.0.1", fake.server.port)
        writer.write(request := odd_request(rng))
        reply = await asyncio.wait_for(reader.read(), 30)
        writer.close()
        assert reply[9:10] in (b"2", b"3", b"4"), request
    assert [(await fake.get(f"/_fake/{name}")).status for name in ("requests", "oauth")] == [200, 200]


@pytest.mark.parametrize("proxy", [False, True])
@pytest.mark.parametrize("size", [10, 50_000])
async def test_a_request_is_journalled_although_its_client_left_at_once(serve, proxy, size):
    fake = await serve([{"repeat": "always", "first_byte_ms": 60_000}], server={"proxy": proxy})
    for _ in range(20):
        with socket.create_connection(("127.0.0.1", fake.server.port)) as connection:
            connection.sendall(
                b"POST /responses HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % size + b" " * size
            )
    await fake.get("/v1/models")
    assert len(fake.session.requests()) == 20
