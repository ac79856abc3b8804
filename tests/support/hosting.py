"""The service's real parts for tests: its processes, PostgreSQL, and a caller of its API."""

import contextlib
import glob
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple

from trials import COMMAND, kogen, require, write_suite

OPERATOR = "the-operator-token"
PASSWORD = "p@ss/word 1"
PATIENCE_S = 180
_numbers = itertools.count()


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return value


def free_port():
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        return sock.getsockname()[1]


def need_own_network():
    routes = Path("/proc/net/route")
    require(routes.exists() and len(routes.read_text().splitlines()) <= 1, "a loopback-only network: scripts/offline")


def shell_case(script="true", **keys):
    """Passes if the script, run by the implementation, exits with 0."""
    return {"fixture": "none", "steps": [kogen(f"exec 2>/dev/null; {script}", expect={"exit": 0})], **keys}


def implementation(folder, text='#!/bin/sh\n[ "$1" = --help ] || exec /bin/sh "$@"\n'):
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / "kogen").write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(0o755)
    return path


class Process:
    def __init__(self, folder, argv, env):
        self.log = folder / f"process-{next(_numbers)}.log"
        with self.log.open("wb") as log:
            argv, env = list(map(str, argv)), {k: v for k, v in (os.environ | env).items() if v is not None}
            self.popen = subprocess.Popen(argv, cwd=folder, env=env, stdout=log, stderr=log)

    @property
    def output(self):
        return self.log.read_text()

    def events(self, name):
        lines = (json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{"))
        return [line for line in lines if line["event"] == name]

    def event(self, name, count=1):
        def seen():
            ended, events = self.popen.poll() is not None, self.events(name)
            assert len(events) >= count or not ended, self.output
            return events[count - 1 :]

        return until(seen)[0]

    def wait(self):
        return self.popen.wait(PATIENCE_S)

    def kill(self):
        self.popen.kill()
        self.wait()


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def call(url, body=None, token=OPERATOR, method=None, headers=None, **options):
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
    request = urllib.request.Request(url, data, headers, method=method)
    try:
        response = urllib.request.urlopen(request, timeout=PATIENCE_S, **options)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Answer(response.status, response.headers, response.read())


class Host(contextlib.ExitStack):
    """Starts processes, and ends them."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, *argv, **env):
        env = {"KOGEN_CI_TOKEN": OPERATOR, "GITHUB_ACTIONS": None} | env
        process = Process(self.folder, argv, env)
        self.callback(process.kill)
        return process

    def serve(self, *flags, port=0, **env):
        data = [] if "--database-url" in flags else ["--data", self.folder / "data"]
        self.server = self.start(COMMAND, "serve", "--port", port, "--log-format", "json", *data, *flags, **env)
        self.url = self.server.event("listening")["url"]
        return self.server

    def worker(self, *flags):
        worker = self.start(COMMAND, "worker", "--log-format", "json", *flags)
        worker.name = worker.event("working")["worker"]
        return worker

    def submit(self, cases, *flags, kogen=None, **env):
        """`cases` is a suite's folder, or cases to write as one."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        suite = cases if isinstance(cases, Path) else write_suite(folder / "suite", cases)
        flags = ["--kogen", kogen or implementation(folder), "--suite", suite, "--out", folder / "out.jsonl", *flags]
        process = self.start(COMMAND, "submit", "--url", self.url, *flags, **env)
        return Submitted(self, process, folder / "out.jsonl")

    def call(self, path, *arguments, **options):
        return call(self.url + path, *arguments, **options)

    def token(self, project):
        return self.call("/api/tokens", {"project": project}).json["token"]


class Submitted(NamedTuple):
    host: Host
    process: Process
    out: Path

    @property
    def id(self):
        def said():
            ended, output = self.process.popen.poll() is not None, self.process.output
            assert "/runs/" in output or not ended, output
            return output.partition("/runs/")[2][:16]

        return until(said)

    @property
    def run(self):
        return self.host.call(f"/api/runs/{self.id}").json

    def ended(self, status):
        assert self.process.wait() == status, self.process.output
        return self

    @property
    def cases(self):
        lines = list(map(json.loads, self.out.read_text().splitlines()[1:]))
        assert len(lines) == len({line["id"] for line in lines})
        return {line["id"]: line for line in lines}

    @property
    def statuses(self):
        return {name: case["status"] for name, case in self.cases.items()}


@contextlib.contextmanager
def postgres(user="kogen", password=PASSWORD, name="kogen"):
    """Gives the port, and a function that runs pg_ctl. As root it runs as nobody, since PostgreSQL insists."""
    initdb = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
    require(initdb, "PostgreSQL: run scripts/install-services")
    who, port = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:

        def run(program, *arguments):
            env = os.environ | {"PGPASSWORD": password, "PGDATA": f"{folder}/data"}
            argv = [Path(initdb).with_name(program), *arguments]
            subprocess.run(argv, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL, **who)

        def control(action):
            options = f"-p {port} -k '' -h 127.0.0.1 -c fsync=off"
            run("pg_ctl", action, "--wait", "--timeout=180", "--mode=fast", "--log=log", "-o", options)

        if who:
            os.chown(folder, 65534, 65534)
        Path(folder, "password").write_text(password)
        run("initdb", "--no-sync", "--auth=scram-sha-256", "--encoding=UTF8", "--pwfile=password", "-U", user)
        control("start")
        try:
            run("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", user, name)
            yield port, control
        finally:
            control("stop")
