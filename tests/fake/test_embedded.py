import json
import socket
from urllib.request import Request, urlopen

import pytest

from kogen_fake import Fake, InvalidInput


def ask(fake):
    request = Request(f"{fake.base_url}/responses", b'{"input": "hi"}', {"Authorization": "Bearer secret"})
    return json.load(urlopen(request, timeout=30))["output"][0]["content"][0]["text"]


def test_plain_with(tmp_path):
    (path := tmp_path / "script.json").write_text('{"reply": {"text": "one"}}')
    with Fake(path) as fake:
        fake.append([{"reply": {"text": "two"}}])
        assert (ask(fake), fake.remaining(), ask(fake)) == ("one", ["s2"], "two")
        with pytest.raises(InvalidInput, match="subject"):
            fake.configure(subjet="x")
    assert fake.requests()[0]["headers"]["authorization"] == "Bearer ******"
    assert fake.requests(masked=False)[0]["headers"]["authorization"] == "Bearer secret"
    with pytest.raises(OSError, match="refused"):
        ask(fake)


async def test_async_with_serves_even_a_blocking_client():
    async with Fake([{"reply": {"text": "one"}}]) as fake:
        assert ask(fake) == "one"


def test_a_failure_to_start_is_raised():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="in use"):
        Fake(port=taken.getsockname()[1]).__enter__()
