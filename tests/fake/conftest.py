"""Shared by the fake's tests: a served session with a client, the command as a process, and the outside tools."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import aiohttp
import pytest

from hosting import Answer, need_own_network
from kogen_fake import Server, Session, parse_script

TOOLS = Path(__file__).resolve().parents[2] / ".tools"


class Reply(Answer):
    @property
    def events(self):
        return [json.loads(line[6:]) for line in self.body.splitlines() if line.startswith(b"data: ")]

    @property
    def types(self):
        return [event["type"].removeprefix("response.") for event in self.events]


class Served(NamedTuple):
    session: Session
    server: Server
    http: aiohttp.ClientSession

    async def call(self, method, path, **options):
        url = path if "://" in path else self.server.url + path
        async with self.http.request(method, url, allow_redirects=False, **options) as response:
            return Reply(response.status, response.headers, await response.read())

    async def get(self, path, **options):
        return await self.call("GET", path, **options)

    async def post(self, path, **options):
        return await self.call("POST", path, **options)

    async def ask(self, input="hello", *, at="", headers=None, **fields):
        body = {"model": "m", "stream": True, "input": input, **fields}
        return await self.post(f"{at}/v1/responses", json=body, headers=headers)


@pytest.fixture
async def serve(caplog):
    """`await serve(steps)` starts a fake. Anything that it logs, such as a traceback, fails the test."""
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)))

        async def start(steps=(), *, config=None, server=None, **options):
            session = Session(**options)
            session.configure(config or {})
            session.load(parse_script(list(steps)))
            return Served(session, await stack.enter_async_context(Server(session, **server or {})), http)

        yield start
    assert [entry.getMessage() for when in ("call", "teardown") for entry in caplog.get_records(when)] == []


@pytest.fixture
def send():
    """Gives a request to a session without a socket, and returns its record."""

    def send(session, input="hello", headers=None, **fields):
        packed = "\n".join(f"{name}:{value}" for name, value in (headers or {}).items()).encode()
        session.receive("/v1/responses", packed, json.dumps({"input": input, **fields}).encode())
        return session.requests()[-1]

    return send


@pytest.fixture
def launch(tmp_path):
    """Starts `kogen-fake` on a free port, and returns the process and the first line of its log."""
    processes = []

    def start(*arguments, env=None):
        command = [Path(sys.executable).with_name("kogen-fake"), "--port", "0", *arguments]
        environment = {name: value for name, value in os.environ.items() if name != "KOGEN_FAKE_TOKEN"} | (env or {})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(process := subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes))
        return process, process.stdout.readline()

    yield start
    for process in processes:
        process.kill()
        process.communicate()


class Standalone(NamedTuple):
    process: subprocess.Popen
    port: int

    def call(self, method, path, body=None, headers=None):
        """A body that is not bytes is sent as JSON."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            connection.request(method, path, data, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body=None, headers=None):
        return self.call("POST", path, body, headers)


@pytest.fixture
def standalone(launch):
    """`standalone(*flags)` starts the command and gives a client. It must stop cleanly, with nothing on stderr."""
    started = []

    def start(*flags):
        process, first_line = launch("--log-format", "json", *flags)
        started.append(process)
        return Standalone(process, urlsplit(json.loads(first_line)["url"]).port)

    yield start
    for process in started:
        process.terminate()
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


@pytest.fixture
def offline():
    """For outside programs, and for listening off loopback. CI must run these tests; elsewhere they may skip."""

    def need(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)

    need_own_network()
    return need


@pytest.fixture
def run_client(offline, tmp_path):
    """Runs a Python or Node.js program with the packages of scripts/install-clients, and returns the JSON it prints."""

    def run(program, *arguments):
        kind = "python" if program.suffix == ".py" else "node"
        offline((TOOLS / kind / "installed").exists(), f"the {kind} clients are missing: run scripts/install-clients")
        (tmp_path / "node_modules").symlink_to(TOOLS / "node/node_modules")
        interpreter = TOOLS / "python/bin/python" if kind == "python" else "node"
        command = [interpreter, shutil.copy(program, tmp_path), *map(str, arguments)]
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
