"""Expectations on a finished command: its status, its streams and its time."""

from itertools import pairwise

from msgspec import UNSET, UnsetType

from kogen_runner.checks.text import Golden, check_contains, check_golden, check_lines, check_regexes, split_lines
from kogen_runner.findings import Findings, Note
from kogen_runner.kogen import output_rules
from kogen_runner.values import Deferred, Lines, Matcher, OneOrMany, Regexes, Strict, many
from kogen_runner.world.evidence import as_text, parse_json, parse_json_lines
from kogen_runner.world.processes import Process
from kogen_runner.world.world import World


class WatchFrames(Strict):
    min: int = 1
    max: int | None = None
    distinct_consecutive: bool = True
    first_contains: OneOrMany | None = None
    last_contains: OneOrMany | None = None


class Expect(Strict, kw_only=True):
    exit: int | list[int] | None = None
    stdout: Golden | None = None
    stderr: Golden | None = None
    stdout_lines: Lines | None = None
    stderr_lines: Lines | None = None
    stdout_starts_lines: Lines | None = None
    stdout_regex: Regexes | None = None
    stdout_not_regex: Regexes | None = None
    stderr_regex: Regexes | None = None
    stdout_contains: OneOrMany | None = None
    stdout_not_contains: OneOrMany | None = None
    stderr_contains: OneOrMany | None = None
    stdout_json: Matcher | UnsetType = UNSET
    stdout_jsonl: Matcher | UnsetType = UNSET
    stdout_empty: bool | None = None
    max_wall_ms: float | None = None
    watch_frames: WatchFrames | None = None
    utf8_lines: bool = True
    no_trailing_spaces: bool = True
    stderr_any: bool = False


class Expectation(Deferred[Expect]):
    """An `expect` object. Its placeholders are expanded after the command exits."""

    shape = Expect


def check_implementation(expect: Expect, process: Process, world: World, findings: Findings) -> None:
    """A `run` or `wait` step."""
    if not _check_command(expect, process, expect.exit, world, findings):
        return
    _check_line_rules(expect, process, world, findings)
    for name, data in (("stdout", process.stdout), ("stderr", process.stderr)):
        try:
            data.decode()
        except UnicodeDecodeError as error:
            findings.fail(name, "valid UTF-8", f"the byte 0x{data[error.start]:02x} at offset {error.start}")
    if world.suite.manifest.has_output_rules and expect.stderr is None and not expect.stderr_any:
        output_rules.check_stderr(split_lines(as_text(process.stderr)), world.case.profile, findings)


def check_helper(expect: Expect, process: Process, world: World, findings: Findings) -> None:
    """An `sh` or `git` step, which must exit 0 unless it says otherwise."""
    if check_probe(expect, process, world, findings):
        _check_line_rules(expect, process, world, findings)


def check_probe(expect: Expect, process: Process, world: World, findings: Findings, where: str = "") -> bool:
    """A `git` assertion: no line rules."""
    return _check_command(expect, process, 0 if expect.exit is None else expect.exit, world, findings, where)


def _check_line_rules(expect: Expect, process: Process, world: World, findings: Findings) -> None:
    if world.suite.manifest.has_output_rules and expect.utf8_lines:
        output_rules.check_stdout(as_text(process.stdout), expect.no_trailing_spaces, findings)


def _check_command(
    expect: Expect, process: Process, status: int | list[int] | None, world: World, findings: Findings, at: str = ""
) -> bool:
    """False if the command was killed, so that its output is not worth judging."""
    if process.cut_short:
        findings.too_late(f"{at}the command", Note("it to finish"), f"that it {process.cut_short} and had to be killed")
        return False
    if status is not None:
        relation = "one of" if isinstance(status, list) else ""
        findings.check(f"{at}exit status", process.exit in many(status), status, process.exit, relation)
    if expect.max_wall_ms is not None:
        fast = process.wall_ms <= expect.max_wall_ms
        findings.check(
            f"{at}wall time", fast, Note(f"at most {expect.max_wall_ms:g} ms"), Note(f"{process.wall_ms} ms")
        )
    _check_stdout(expect, process.stdout, world, findings, f"{at}stdout")
    stderr, where = as_text(process.stderr), f"{at}stderr"
    check_golden(where, expect.stderr, stderr, world, findings)
    check_lines(where, expect.stderr_lines, stderr, findings)
    check_regexes(where, expect.stderr_regex, stderr, findings, flags=0)
    check_contains(where, expect.stderr_contains, stderr, findings)
    return True


def _check_stdout(expect: Expect, data: bytearray, world: World, findings: Findings, where: str) -> None:
    text = as_text(data)
    check_golden(where, expect.stdout, text, world, findings)
    check_lines(where, expect.stdout_lines, text, findings)
    check_lines(where, expect.stdout_starts_lines, text, findings, whole=False)
    check_regexes(where, expect.stdout_regex, text, findings, flags=0)
    check_regexes(where, expect.stdout_not_regex, text, findings, flags=0, wanted=False)
    check_contains(where, expect.stdout_contains, text, findings)
    check_contains(where, expect.stdout_not_contains, text, findings, wanted=False)
    if expect.stdout_empty is not None:
        findings.check(
            where, (not text) == expect.stdout_empty, Note("nothing" if expect.stdout_empty else "text"), text
        )
    if expect.watch_frames:
        _check_frames(expect.watch_frames, text, findings)
    if expect.stdout_json is not UNSET:
        with findings.needing_evidence():
            if findings.check(where, len(split_lines(text)) == 1, Note("exactly one line of JSON"), text):
                findings.match(where, expect.stdout_json.raw, parse_json(data, where))
    if expect.stdout_jsonl is not UNSET:
        with findings.needing_evidence():
            findings.match(where, expect.stdout_jsonl.raw, parse_json_lines(data, where))


def _check_frames(wanted: WatchFrames, text: str, findings: Findings) -> None:
    frames = [frame.strip("\n") + "\n" for frame in text.split("\n\n") if frame.strip("\n")]
    findings.check("watch frames", len(frames) >= wanted.min, wanted.min, len(frames), "at least")
    if wanted.max is not None:
        findings.check("watch frames", len(frames) <= wanted.max, wanted.max, len(frames), "at most")
    if wanted.distinct_consecutive:
        repeated = next((a for a, b in pairwise(frames) if a == b), None)
        findings.check("watch frames", repeated is None, Note("a new frame only on a change"), repeated)
    check_contains("the first frame", wanted.first_contains, "".join(frames[:1]), findings)
    check_contains("the last frame", wanted.last_contains, "".join(frames[-1:]), findings)
