#!/usr/bin/env python3
"""Times the standalone fake against aimock and a bare aiohttp server, and prints ratios.

Usage: bench/fake.py WORKLOADS [FIGURE ...]

WORKLOADS holds small.json, agent.json, script.jsonl and aimock.json. The figures are throughput, startup, paced,
frames, memory, scale and breadth; the default is all. It needs Linux, two cores, wrk and scripts/install-clients. A
server gets one core and its load the other. The exit status is 1 if a required figure is missed.
"""

import asyncio
import compileall
import gc
import json
import os
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import psutil
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256

KOGEN_FAKE = Path(sys.executable).with_name("kogen-fake")
ROOT = Path(__file__).resolve().parents[1]
AIMOCK = ROOT / ".tools/node/node_modules/.bin/llmock"
CORES = sorted(os.sched_getaffinity(0))
ROUNDS, SECONDS = 3, 3
STREAMS, GAP_S = 2000, 0.2
BARE = """
import sys, orjson
from aiohttp import web
FRAMES = (b"event: e\\ndata: " + b"x" * 240 + b"\\n\\n") * 13
async def responses(request):
    orjson.loads(await request.read())
    return web.Response(body=FRAMES, content_type="text/event-stream")
app = web.Application()
app.router.add_post("/v1/responses", responses)
web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]), print=None, access_log=None)
"""
# The least that paces 13 frames: an aiohttp handler, and timers that write to an asyncio transport.
PACED_AIOHTTP = """
import asyncio, gc, sys
from aiohttp import web
FRAME, GAP = b"event: e\\ndata: " + b"x" * 240 + b"\\n\\n", float(sys.argv[1])
async def responses(request):
    await request.read()
    await (response := web.StreamResponse()).prepare(request)
    start = asyncio.get_running_loop().time()
    for number in range(13):
        await asyncio.sleep(start + number * GAP - asyncio.get_running_loop().time())
        await response.write(FRAME)
    return response
app = web.Application()
app.router.add_post("/v1/responses", responses)
gc.disable()
web.run_app(app, host="127.0.0.1", port=int(sys.argv[3]), print=None, access_log=None, backlog=4096)
"""
PACED_ASYNCIO = """
import asyncio, gc, sys
FRAME, GAP = b"100\\r\\nevent: e\\ndata: " + b"x" * 239 + b"\\n\\n\\r\\n", float(sys.argv[1])
class Stream(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.start = transport, None
    def data_received(self, data):
        if self.start is None:
            self.start = loop.time()
            self.write(0, b"HTTP/1.1 200 OK\\r\\nTransfer-Encoding: chunked\\r\\n\\r\\n")
    def write(self, number, head=b""):
        self.transport.write(head + FRAME + b"0\\r\\n\\r\\n" * (number == 12))
        if number < 12:
            loop.call_at(self.start + (number + 1) * GAP, self.write, number + 1)
gc.disable()
loop = asyncio.new_event_loop()
loop.run_until_complete(loop.create_server(Stream, "127.0.0.1", int(sys.argv[3]), backlog=4096))
loop.run_forever()
"""
# Sends the bodies of a file in turn, with @@@@@@@@ counting the passes so that no body repeats.
WRK_SCRIPT = """
local bodies, sent = {}, 0
function init(args)
  for line in io.lines(args[1]) do
    local request = wrk.format("POST", "/v1/responses", {["Content-Type"] = "application/json"}, line)
    local at = request:find("@@@@@@@@", 1, true)
    bodies[#bodies + 1] = at and {request:sub(1, at - 1), request:sub(at + 8)} or {request}
  end
end
function request()
  local parts, pass = bodies[sent % #bodies + 1], math.floor(sent / #bodies)
  sent = sent + 1
  return parts[2] and parts[1] .. string.format("%08d", pass) .. parts[2] or parts[1]
end
"""
FIXTURE_TESTS = """
import pytest
@pytest.mark.parametrize("number", range(500))
def test_one(number, {0}):
    assert {0}
"""


class Bench:
    def __init__(self, workloads: Path, scratch: Path) -> None:
        self.workloads, self.scratch, self.missed = workloads, scratch, False
        self.fake = [KOGEN_FAKE, "--script", workloads / "script.jsonl"]
        self.aimock = ["node", AIMOCK, "-f", workloads / "aimock.json", "-c", "40"]
        self.bare = [sys.executable, "-c", BARE]

    def note(self, name: str, figure: str, detail: str) -> None:
        """A figure that nothing is required of."""
        print(f"     {name:<36}{figure:<44}{detail}", flush=True)

    def report(self, name: str, figure: str, required: str, met: bool, detail: str) -> None:
        self.missed |= not met
        print(f"{'ok  ' if met else 'MISS'} {name:<36}{figure:<22}required {required:<13}{detail}", flush=True)

    def write(self, name: str, lines: list[Any]) -> Path:
        path = self.scratch / name
        path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        return path

    def load(self, port: int, bodies: Path, seconds: int) -> float:
        """Requests a second."""
        (script := self.scratch / "post.lua").write_text(WRK_SCRIPT)
        command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "-s", script, f"http://127.0.0.1:{port}", "--", bodies]
        output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
        if "Non-2xx" in output:
            sys.exit(f"Some requests failed:\n{output}")
        return float(re.findall(r"Requests/sec:\s*(\S+)", output)[0])

    def conversations(self) -> tuple[Path, Path]:
        """Bodies that grow turn by turn to the size of agent.json, and a script that matches them by role and turn."""
        agent = json.loads((self.workloads / "agent.json").read_text())
        agent["instructions"] += " You are Kogen's builder."
        items = [{"role": "user", "content": "Task @@@@@@@@"}, *agent["input"]]
        bodies = [{**agent, "input": items[:count]} for count in range(1, len(items) + 1, 4)]
        step = json.loads((self.workloads / "script.jsonl").read_text())
        steps = [{**step, "expect": {"role": "builder", "turn": turn}} for turn in range(1, len(bodies) + 1)]
        return self.write("growing", bodies), self.write("turns", [*steps, step])  # wrk may reorder requests

    def throughput(self) -> None:
        growing, turns = self.conversations()
        for name, bodies, fake, required in [
            ("1 KB requests", self.workloads / "small.json", self.fake, 1.5),
            ("100 KB requests", self.workloads / "agent.json", self.fake, 2.5),
            ("distinct, growing conversations", growing, [KOGEN_FAKE, "--script", turns], 1.5),
        ]:
            with running(fake) as first, running(self.aimock) as second, running(self.bare) as third:
                ports = [port for port, _ in (first, second, third)]
                rounds = [[self.load(port, bodies, seconds) for port in ports] for seconds in [2, *[SECONDS] * ROUNDS]]
            ours, aimock, bare = map(statistics.median, zip(*rounds[1:], strict=True))  # the first warms up
            detail = f"{ours:,.0f}/s; aimock {aimock:,.0f}/s; bare aiohttp {bare:,.0f}/s"
            self.report(name, f"{ours / aimock:.2f}x aimock", f">= {required}x", ours >= required * aimock, detail)

    def startup(self) -> None:
        def seconds(command: list[Any]) -> float:
            start = time.perf_counter()
            if "--help" in command:
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
                return time.perf_counter() - start
            with running(command):
                return time.perf_counter() - start

        rounds = [[seconds(command) for command in (self.fake, [KOGEN_FAKE, "--help"], self.bare)] for _ in range(11)]
        ours, usage, bare = map(statistics.median, zip(*rounds, strict=True))
        for name, took, limit in [("start to first answer", ours, 1.3), ("--help", usage, 0.5)]:
            detail = f"{took * 1000:.0f} ms; bare aiohttp {bare * 1000:.0f} ms"
            self.report(name, f"{took / bare:.2f}x bare aiohttp", f"<= {limit}x", took <= limit * bare, detail)

    def paced_fake(self, gap: float) -> list[Any]:
        step = {**json.loads((self.workloads / "script.jsonl").read_text()), "chunk_gap_ms": gap * 1000}
        return [KOGEN_FAKE, "--script", self.write("paced", [step])]

    def pace(self, commands: list[list[Any]], gap: float) -> list[list[float]]:
        """For each server: median and p99 lateness in milliseconds, and its CPU microseconds for a frame."""
        body = (self.workloads / "small.json").read_bytes()

        def run(port: int, process: subprocess.Popen[bytes]) -> tuple[float, float, float]:
            before = cpu_seconds(process)
            late = statistics.quantiles(asyncio.run(lateness(port, body, gap)), n=100)
            return late[49] * 1000, late[98] * 1000, (cpu_seconds(process) - before) / STREAMS / 13 * 1e6

        with ExitStack() as stack:
            servers = [stack.enter_context(running(command)) for command in commands]
            rounds = [[run(*server) for server in servers] for _ in range(ROUNDS)]
        return [list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]

    def paced(self) -> None:
        [(median, p99, _)] = self.pace([self.paced_fake(GAP_S)], GAP_S)
        detail = f"median {median:.1f} ms; 13 frames, {GAP_S * 1000:.0f} ms apart"
        self.report(f"{STREAMS:,} paced streams", f"{p99:.1f} ms late at p99", "<= 20 ms", p99 <= 20, detail)

    def frames(self) -> None:
        """At twice that rate, beside servers that do nothing else. Each frame bears its share of the request."""
        gap, others = GAP_S / 2, {"bare aiohttp": PACED_AIOHTTP, "raw asyncio": PACED_ASYNCIO}
        commands = [[sys.executable, "-c", program, gap] for program in others.values()]
        ours, *theirs = self.pace([self.paced_fake(gap), *commands], gap)
        detail = "{2:.0f} us, {1:.0f} ms late at p99".format
        for name, other in zip(others, theirs, strict=True):
            figure = f"{ours[2] / other[2]:.2f}x {name}"
            self.note(f"CPU a frame, {gap * 1000:.0f} ms apart", figure, f"{detail(*ours)}; theirs {detail(*other)}")

    def memory(self) -> None:
        for name, bodies in [("1 KB", self.workloads / "small.json"), ("growing", self.conversations()[0])]:
            with running(self.fake) as (port, process):
                sizes = []
                for _ in range(3):
                    self.load(port, bodies, 8)
                    sizes.append(psutil.Process(process.pid).memory_info().rss / 2**20)
            detail = f"{', '.join(f'{size:.0f}' for size in sizes)} MiB after 8, 16 and 24 s"
            met = max(sizes) < 200 and sizes[2] < 1.1 * sizes[1]
            self.report(f"memory under {name} requests", f"{max(sizes):.0f} MiB", "< 200, flat", met, detail)

    def scale(self) -> None:
        def costs(count: int) -> dict[str, float]:
            steps = [{"expect": {"last_user_contains": f"<{n}>"}, "reply": {"text": "ok"}} for n in range(count)]
            work = {
                "loading a step": [("POST", "/_fake/script", steps)],
                "serving a step": [("POST", "/v1/responses", {"input": f"<{n}>"}) for n in range(count)],
                "listing a record": [("GET", "/_fake/requests", None)],
                "making a session": [("POST", "/_fake/sessions", {})] * count,
            }
            with running([KOGEN_FAKE]) as (port, _):
                connection, took = HTTPConnection("127.0.0.1", port), {}
                for name, calls in work.items():
                    start = time.perf_counter()
                    for method, path, body in calls:
                        call(connection, method, path, None if body is None else json.dumps(body).encode())
                    took[name] = (time.perf_counter() - start) / count * 1e6
            return took

        rounds = [(costs(1000), costs(10_000)) for _ in range(ROUNDS)]
        for name in rounds[0][0]:
            few, many = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
            detail = f"{few:.0f} us each of 1,000; {many:.0f} us each of 10,000"
            self.report(name, f"{many / few:.2f}x at 10,000", "<= 1.5x", many <= 1.5 * few, detail)

    def breadth(self) -> None:
        small, agent = ((self.workloads / name).read_bytes() for name in ("small.json", "agent.json"))
        with running([*self.fake, "--set", "accept_any_refresh_token=true"]) as (port, _):
            connection = HTTPConnection("127.0.0.1", port)

            def seconds(count: int, method: str, path: str, body: bytes | None = None) -> float:
                return statistics.median(
                    timeit.repeat(lambda: call(connection, method, path, body), number=1, repeat=count)
                )

            token = ("POST", "/api/accounts/oauth/token", b"grant_type=refresh_token&refresh_token=any")
            first, later = seconds(1, *token), seconds(200, *token)
            key = rsa.generate_private_key(65537, 2048)
            signing = statistics.median(
                timeit.repeat(lambda: key.sign(small, PKCS1v15(), SHA256()), number=1, repeat=200)
            )
            detail = f"{later * 1000:.1f} ms; the first, which makes the key, {first * 1000:.0f} ms"
            self.note("issuing tokens", f"{later / signing / 2:.2f}x its two RSA signatures", detail)

            for name, count, body in [
                ("10 of 1 KB", 10, small),
                ("10,000 of 1 KB", 10_000, small),
                ("500 of 100 KB", 500, agent),
            ]:
                call(connection, "DELETE", "/_fake/requests")
                serving = count * seconds(count, "POST", "/v1/responses", body)
                full, summary = (seconds(3, "GET", f"/_fake/requests?view={view}") for view in ("full", "summary"))
                detail = f"{full * 1000:,.1f} ms; as summaries {summary * 1000:,.1f} ms"
                self.note(f"listing records, {name}", f"{full / serving:.2f}x the time to serve them", detail)

        def pytest_seconds(fixture: str) -> float:
            (tests := self.scratch / "test_many.py").write_text(FIXTURE_TESTS.format(fixture))
            command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests]
            return timeit.timeit(lambda: subprocess.run(command, capture_output=True, check=True), number=1)

        rounds = [[pytest_seconds(name) for name in ("kogen_fake", "tmp_path")] for _ in range(ROUNDS)]
        ours, plain = map(statistics.median, zip(*rounds, strict=True))
        detail = f"{ours:.2f} s; with tmp_path {plain:.2f} s"
        self.note("500 tests with the pytest fixture", f"{ours / plain:.2f}x as many with tmp_path", detail)


def call(connection: HTTPConnection, method: str, path: str, body: bytes | None = None) -> None:
    connection.request(method, path, body)
    response = connection.getresponse()
    assert response.read() and response.status < 300


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    return sum(psutil.Process(process.pid).cpu_times()[:2])


@contextmanager
def running(command: list[Any]) -> Iterator[tuple[int, subprocess.Popen[bytes]]]:
    """A server on a core of its own, once it has answered a request."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    pinned = ["taskset", "-c", CORES[0], *command, "--port", port]
    with subprocess.Popen(list(map(str, pinned)), stdout=subprocess.DEVNULL) as process:
        try:
            while not answers(port):
                if process.poll() is not None:
                    sys.exit(f"{command[0]} did not start")
                time.sleep(0.002)
            if command == [KOGEN_FAKE]:
                time.sleep(0.5)  # the first log line loads the logger
            yield port, process
        finally:
            process.kill()


def answers(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST", "/v1/responses", b'{"model": "m", "input": "hi", "stream": true}')
        return bool(connection.getresponse().read())
    except ConnectionError:
        return False
    finally:
        connection.close()


async def lateness(port: int, body: bytes, gap: float) -> list[float]:
    """For every frame of every stream, the seconds by which it missed its time, counted from its request."""
    loop, late = asyncio.get_running_loop(), []
    request = b"POST /v1/responses HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    open_streams, finished = STREAMS, asyncio.Event()

    def read(connection: socket.socket, due: list[float]) -> None:
        nonlocal open_streams
        data, now = connection.recv(65536), time.monotonic()
        for _ in range(data.count(b"event: ")):
            late.append(now - due[0])
            due[0] += gap
        if not data or data.endswith(b"\r\n0\r\n\r\n") or data == b"0\r\n\r\n":
            loop.remove_reader(connection)
            connection.close()
            open_streams -= 1
            if not open_streams:
                finished.set()

    start = time.monotonic()
    for number in range(STREAMS):
        await asyncio.sleep(start + number / STREAMS - time.monotonic())
        connection = socket.socket()
        connection.connect(("127.0.0.1", port))
        loop.add_reader(connection, read, connection, [time.monotonic()])
        connection.sendall(request)
    await finished.wait()
    assert len(late) == 13 * STREAMS
    return late


def main() -> None:
    figures = ["throughput", "startup", "paced", "frames", "memory", "scale", "breadth"]
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(figures):
        sys.exit(__doc__)
    if len(CORES) < 2 or not shutil.which("wrk") or not AIMOCK.exists():
        sys.exit("This needs two cores, wrk on PATH, and aimock from scripts/install-clients.")
    os.sched_setaffinity(0, {CORES[1]})
    resource.setrlimit(resource.RLIMIT_NOFILE, (2 * STREAMS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    compileall.compile_dir(ROOT / "kogen_fake", quiet=1)  # as installing does
    gc.disable()  # a pause here would count as the server's lateness
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(sys.argv[1]), Path(scratch))
        for figure in sys.argv[2:] or figures:
            getattr(bench, figure)()
    sys.exit(bench.missed)


if __name__ == "__main__":
    main()
