#!/usr/bin/env python3
"""Times the runner's commands, and prints ratios.

Usage: bench/runner.py WORKLOADS [FIGURE ...]

WORKLOADS holds the reference suite, in suite/. The figures are overhead, startup, scale and breadth; the default is
all. The exit status is 1 if a required figure is missed.
"""

import json
import os
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BIN = Path(sys.executable).parent
RUNNER, CONTROL = BIN / "kogen-conformance", BIN / "kogen-control"
ROOT = Path(__file__).resolve().parents[1]
GIT_LOOP = ["sh", "-c", "i=0; while [ $i -lt 1000 ]; do git rev-parse HEAD; i=$((i + 1)); done"]
BARE_SERVER = """
import os
from aiohttp import web
web.run_app(web.Application(), host="127.0.0.1", port=0, print=lambda *_: os._exit(0))
"""

Argv = list[str | Path]
missed: list[str] = []


def seconds(argv: Argv, statuses: tuple[int, ...] = (0,)) -> float:
    started = time.perf_counter()
    status = subprocess.run(argv, cwd=ROOT, stdout=subprocess.DEVNULL).returncode
    if status not in statuses:
        sys.exit(f"exit {status}: {argv}")
    return time.perf_counter() - started


def side_by_side(ours: Argv, reference: Argv, rounds: int) -> tuple[float, float]:
    """The median time of each, taken in turns so that both see the same host."""
    times = [(seconds(ours), seconds(reference)) for _ in range(rounds)]
    return statistics.median(a for a, _ in times), statistics.median(b for _, b in times)


def report(name: str, ours: float, reference: float, limit: float, against: str) -> None:
    if not (met := ours / reference <= limit):
        missed.append(name)
    figure, detail = f"{ours / reference:.2f}x {against}", f"{ours * 1000:.2f} ms against {reference * 1000:.2f} ms"
    print(f"{'ok  ' if met else 'MISS'} {name:<36}{figure:<22}required {f'<= {limit}x':<13}{detail}", flush=True)


def overhead(workloads: Path, scratch: Path) -> None:
    run: Argv = [RUNNER, "run", "--suite", workloads / "suite", "--kogen", "/bin/true", "--jobs", "2"]
    report("100 reference cases", *side_by_side([*run, "--workdir", scratch], GIT_LOOP, 5), 2.5, "1,000 git calls")


def startup(workloads: Path, scratch: Path) -> None:
    for name in ("--help", "list"):
        report(name, *side_by_side([RUNNER, name], [sys.executable, "-c", BARE_SERVER], 11), 0.5, "bare server")
    report(
        "kogen-control version", *side_by_side([CONTROL, "version"], [sys.executable, "-c", "pass"], 21), 3, "python"
    )


def write_suite(suite: Path, count: int) -> None:
    """A program that exits 0 fails every tenth case, so that the reports have something to show."""
    (suite / "cli").mkdir(parents=True)
    for n in range(count):
        step = {"run": ["kogen", str(n)], "expect": {"exit": int(n % 10 == 0)}}
        case = {"id": f"case-{n}", "spec": [f"§{n % 50}"], "fixture": "none", "steps": [step]}
        (suite / "cli" / f"{n}.json").write_text(json.dumps(case))


def scale(workloads: Path, scratch: Path) -> None:
    costs: dict[str, list[float]] = {}
    for count in (1000, 10_000):
        write_suite(suite := scratch / f"suite-{count}", count)
        results, work = scratch / f"{count}.jsonl", scratch / f"work-{count}"
        commands: list[Argv] = [
            ["list", "--suite", suite],
            ["lint", "--suite", suite],
            ["run", "--suite", suite, "--kogen", "/bin/true", "--workdir", work, "--out", results, "--shard", "1/1"],
            ["summary", results],
            ["report", results, "--html", scratch / "report.html", "--junit", scratch / "report.xml"],
            ["merge", results, "--out", scratch / "merged.jsonl"],
        ]
        for argv in commands:
            costs.setdefault(str(argv[0]), []).append(seconds([RUNNER, *argv], (0, 1)) / count)
    for name, (small, large) in costs.items():
        report(f"{name}, a case of 10,000", large, small, 1.25, "one of 1,000")


@contextmanager
def service(data: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["KOGEN_CI_TOKEN"], url = secrets.token_hex(16), f"http://127.0.0.1:{port}"
    with subprocess.Popen([RUNNER, "serve", "--port", str(port), "--data", data], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not fetch(f"{url}/health"):
                time.sleep(0.1)
            yield url
        finally:
            server.terminate()


def fetch(url: str) -> bytes:
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {os.environ['KOGEN_CI_TOKEN']}"})
    try:
        with urllib.request.urlopen(request) as response:
            return bytes(response.read())
    except urllib.error.URLError as error:
        if isinstance(error.reason, ConnectionError):
            return b""
        raise


def breadth(workloads: Path, scratch: Path) -> None:
    """The other commands, each beside a plain `run` of the same cases. No figure is required of them."""

    def show(name: str, taken: float, plain: float) -> None:
        print(f"     {name:<36}{f'{taken / plain:.2f}x run':<44}{taken * 1000:.0f} ms", flush=True)

    program, work = scratch / "kogen", ["--workdir", scratch / "work"]
    shutil.copy("/bin/echo", program)
    with service(scratch / "data") as url:
        for count in (10, 1000):
            write_suite(suite := scratch / f"suite-{count}", count)
            plain = seconds([RUNNER, "run", "--suite", suite, "--kogen", program, *work], (1,))
            diff: Argv = [RUNNER, "diff", "--suite", suite, "--left", program, "--right", program, *work]
            show(f"diff, {count} cases", seconds(diff), plain)
            submit: Argv = [RUNNER, "submit", "--suite", suite, "--kogen", program, "--url", url]
            show(f"submit, {count} cases", seconds([*submit, "--out", scratch / "submitted.jsonl"], (1,)), plain)
            run = json.loads(fetch(f"{url}/api/runs?limit=1"))[0]["id"]
            for page in ("", f"runs/{run}", "projects/default", f"api/runs/{run}/report.html"):
                started = time.perf_counter()
                fetch(f"{url}/{page}")
                show(f"  /{page.replace(run, '<id>')}", time.perf_counter() - started, plain)
    show("inspect", seconds([RUNNER, "inspect", scratch / "work" / "case-0"], (0, 1)), plain)
    for selection in (["--case", "cli-unknown-command"], ["--profile", "approval"]):
        plain = seconds([RUNNER, "run", "--control", *selection, *work])
        show(f"mutate {selection[1]}", seconds([RUNNER, "mutate", *selection, *work]), plain)


if __name__ == "__main__":
    figures = {figure.__name__: figure for figure in (overhead, startup, scale, breadth)}
    if len(sys.argv) < 2 or not figures.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    for chosen in sys.argv[2:] or figures:
        with tempfile.TemporaryDirectory() as folder:
            figures[chosen](Path(sys.argv[1]).resolve(), Path(folder))
    sys.exit(bool(missed))
