"""The first program in a sandbox: unpacks the uploads, starts `run`, and passes on what it finds.

It reads one `Order` from stdin and writes `Message`s to stdout, a line each. The end of stdin stops it.
"""

import contextlib
import glob
import io
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import msgspec

from kogen_fake.validation import InvalidInput, suggest
from kogen_runner.results.cases import not_run
from kogen_runner.results.model import CaseResult, Meta
from kogen_runner.service import archive, jail
from kogen_runner.service.model import MIB, Submission
from kogen_runner.suite.folder import BUNDLED, open_suite
from kogen_runner.suite.selection import Catalogue
from kogen_runner.world.folders import remove

EVIDENCE_BYTES = 4 * MIB
UNCONFINED_HOME = "kogen-sandbox-"
_PROBE_S = 3
_MISSING_RUNTIME = re.compile(r"version `\S+' not found|ModuleNotFoundError|Cannot find module|Library not loaded")


class Order(msgspec.Struct):
    submission: Submission
    uploads: dict[str, int]
    """The open descriptors of the implementation and, if there is one, the suite."""
    cases: list[str] | None
    """None asks for the plan: the selected cases, each as an error with no cause yet."""
    jobs: int
    disk_bytes: int


class Message(msgspec.Struct, omit_defaults=True):
    refusal: str | None = None
    plan: list[CaseResult] | None = None
    meta: Meta | None = None
    case: CaseResult | None = None
    evidence: bytes | None = None


def _send(message: Message) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(message) + b"\n")
    sys.stdout.flush()


def _unpack(order: Order, home: Path) -> tuple[Path, Path]:
    """Gives the executable and the suite."""
    entry = order.submission.entry
    for name, descriptor in order.uploads.items():
        with open(descriptor, "rb") as upload:
            if name == "implementation" and entry is None:
                (home / name).mkdir()
                with (home / name / "kogen").open("wb") as file:
                    shutil.copyfileobj(upload, file)
            else:
                archive.unpack(upload, home / name, order.disk_bytes // 2, f"the uploaded {name}")
    executable = home / "implementation" / (entry or "kogen")
    if not executable.is_file() or not executable.resolve().is_relative_to(home / "implementation"):
        raise InvalidInput("entry", f'"{entry}" is not a file in the upload')
    executable.chmod(0o755)
    return executable, home / "suite" if "suite" in order.uploads else BUNDLED


def _probe(executable: Path, env: dict[str, str]) -> None:
    """Any answer to `--help` will do, or none, except one that says that the program could not be loaded."""
    with tempfile.TemporaryFile() as said, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            status = subprocess.run(
                [executable, "--help"],
                cwd=home,
                env={"PATH": os.environ["PATH"], "HOME": home} | env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=said,
                timeout=_PROBE_S,
            ).returncode
        except subprocess.TimeoutExpired:
            return
        except FileNotFoundError:
            with executable.open("rb") as file:
                line = file.readline(200).decode(errors="replace").removesuffix("\n")
            why = f"its interpreter, {line[2:]!r}, is missing" if line[:2] == "#!" else "its dynamic loader is missing"
        except OSError as error:
            why = f"{error.strerror}; it was built for another platform, or is a script with no #! line"
        else:
            said.seek(0)
            text = said.read(8192).decode(errors="replace").strip()
            if status not in (126, 127, -signal.SIGILL) and not (status and _MISSING_RUNTIME.search(text)):
                return
            why = f"`--help` ended with status {status}: {text[-500:]}"
    where = f"{platform.system()} {platform.machine()}"
    raise InvalidInput("", f"{executable.name} cannot start on the worker ({where}): {why}")


def _plan(submission: Submission, suite: Path) -> list[CaseResult]:
    catalogue = Catalogue(open_suite(suite))
    for name in submission.advisory:
        if name not in catalogue.profiles:
            raise InvalidInput("--advisory", f'unknown profile "{name}"{suggest(name, catalogue.profiles)}')
    files = catalogue.select(submission.profiles, submission.cases, submission.tags).cases
    return [not_run(file, "error", None) for file in files]


def _flags(submission: Submission, cases: list[str]) -> list[str]:
    return [
        f"--time-scale={submission.time_scale}",
        f"--run-timeout={submission.run_timeout}",
        *(f"--profile={name}" for name in submission.profiles),
        *(f"--skip-needs={name}" for name in submission.skip_needs),
        *(f"--env={name}={value}" for name, value in submission.env.items()),
        *(f"--case={re.sub('[, ]', '?', glob.escape(case_id))}" for case_id in cases),
    ]


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() > EVIDENCE_BYTES:
            raise OSError("too much evidence")
        return super().write(data)


def _evidence(case: CaseResult, home: Path) -> bytes | None:
    """The kept worlds of a case, packed and then removed. None if there are none, or they cannot be packed."""
    packed, gathered = _Bounded(), Path(tempfile.mkdtemp(dir=home))
    try:
        for world in map(Path, case.workdirs):
            if world.resolve().parent == home / "worlds":
                world.rename(gathered / world.name)
        if not any(gathered.iterdir()):
            return None
        archive.pack(gathered, packed)
        return packed.getvalue()
    except (OSError, RecursionError):
        return None
    finally:
        with contextlib.suppress(OSError, RecursionError):
            remove(gathered)


def _stop_with_stdin(run: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    run.terminate()


def _run(flags: list[str], home: Path) -> None:
    reading, writing = os.pipe()
    command = [sys.executable, "-P", "-c", "from kogen_runner.cli import main; main()", "run", *flags]
    with tempfile.TemporaryFile(dir=home) as said, open(reading, "rb") as lines:
        nothing = subprocess.DEVNULL
        run = subprocess.Popen(
            [*command, f"--out=/dev/fd/{writing}"], stdin=nothing, stdout=nothing, stderr=said, pass_fds=[writing]
        )
        os.close(writing)
        threading.Thread(target=_stop_with_stdin, args=[run], daemon=True).start()
        try:
            if started := bool(first := lines.readline()):
                meta = msgspec.json.decode(first, type=Meta)
                meta.rerun = [re.sub(f"{re.escape(str(home))}(/implementation)?", ".", word) for word in meta.rerun]
                _send(Message(meta=meta))
            for line in lines:
                case = msgspec.json.decode(line, type=CaseResult)
                _send(Message(case=case, evidence=_evidence(case, home)))
        except BaseException:
            run.terminate()
            raise
        finally:
            run.wait()
        said.seek(max(0, said.seek(0, os.SEEK_END) - 2000))
        text = said.read().decode(errors="replace").strip()
    if run.returncode == 2 and not started:
        raise InvalidInput("", text.rpartition("Error: ")[2])
    print(f"the runner ended with status {run.returncode} {text}", file=sys.stderr)


def main() -> None:
    jail.shield()
    order, home = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order), Path.cwd()
    try:
        executable, suite = _unpack(order, home)
        _probe(executable, order.submission.env)
        if order.cases is None:
            _send(Message(plan=_plan(order.submission, suite)))
        else:
            places = [f"--kogen={executable}", f"--workdir={home}/worlds", *[f"--suite={suite}"] * (suite != BUNDLED)]
            _run([*places, f"--jobs={order.jobs}", "--quiet", *_flags(order.submission, order.cases)], home)
    except InvalidInput as error:
        _send(Message(refusal=str(error).replace(f"{home}/", "")))
    finally:
        if home.name.startswith(UNCONFINED_HOME):  # The worker would remove it, but may have been killed.
            remove(home)


if __name__ == "__main__":
    main()
