#!/usr/bin/env python3
"""Times the runner's commands, and prints ratios.

Usage: bench/runner.py WORKLOADS [FIGURE ...]

WORKLOADS holds the reference suite, in suite/. The figures are overhead, startup and scale; the default is all.
The exit status is 1 if a required figure is missed.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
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
    figure, detail = f"{ours / reference:.2f}x {against}", f"{ours * 1000:.1f} ms against {reference * 1000:.1f} ms"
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


def scale(workloads: Path, scratch: Path) -> None:
    """Every tenth case fails, so that the reports have something to show."""
    costs: dict[str, list[float]] = {}
    for count in (1000, 10_000):
        suite, results = scratch / f"suite-{count}", scratch / f"{count}.jsonl"
        (suite / "cli").mkdir(parents=True)
        for n in range(count):
            step = {"run": ["kogen", str(n)], "expect": {"exit": int(n % 10 == 0)}}
            case = {"id": f"case-{n}", "spec": [f"§{n % 50}"], "fixture": "none", "steps": [step]}
            (suite / "cli" / f"{n}.json").write_text(json.dumps(case))
        run: Argv = ["run", "--suite", suite, "--kogen", "/bin/true", "--workdir", scratch / "work", "--out", results]
        reports: Argv = ["report", results, "--html", scratch / "report.html", "--junit", scratch / "report.xml"]
        commands: list[Argv] = [
            ["list", "--suite", suite],
            ["lint", "--suite", suite],
            run,
            ["summary", results],
            reports,
        ]
        for argv in commands:
            costs.setdefault(str(argv[0]), []).append(seconds([RUNNER, *argv], (0, 1)) / count)
    for name, (small, large) in costs.items():
        report(f"{name}, a case of 10,000", large, small, 1.25, "one of 1,000")


if __name__ == "__main__":
    figures = {figure.__name__: figure for figure in (overhead, startup, scale)}
    if len(sys.argv) < 2 or not figures.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    for chosen in sys.argv[2:] or figures:
        with tempfile.TemporaryDirectory() as folder:
            figures[chosen](Path(sys.argv[1]).resolve(), Path(folder))
    sys.exit(bool(missed))
