"""The results file: JSON Lines, a meta line and then a line for each case as it finishes."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from kogen_fake.validation import InvalidInput, convert, numbered_json_lines
from kogen_runner.results.model import RESULTS_VERSION, CaseResult, Meta
from kogen_runner.suite.folder import located, read_bytes

_COMPLETE = b'{"kind":"meta","complete":true '  # As long as with `false`, so that it can be written over it.


@dataclass
class Results:
    meta: Meta
    cases: list[CaseResult]

    @property
    def missing(self) -> list[str]:
        """The selected cases that have no line."""
        finished = {case.id for case in self.cases}
        return [case_id for case_id in self.meta.selected if case_id not in finished]

    @property
    def complete(self) -> bool:
        return self.meta.complete is not False and not self.missing

    @property
    def green(self) -> bool:
        """Whether the run finished, and nothing failed or erred."""
        return self.complete and not any(case.status in ("fail", "error") for case in self.cases)


class ResultsWriter:
    """The file is valid after each line, and says that it is incomplete until `finish`, however the run ends."""

    def __init__(self, path: Path, meta: Meta) -> None:
        self.path = path
        self.results = Results(msgspec.structs.replace(meta, complete=False, results_version=RESULTS_VERSION), [])
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("wb")
        self._write(self.results.meta)

    def _write(self, line: Meta | CaseResult) -> None:
        self._file.write(msgspec.json.encode(line) + b"\n")
        self._file.flush()

    def add(self, case: CaseResult) -> None:
        self._write(case)
        self.results.cases.append(case)

    def finish(self) -> None:
        if self.path.is_file():  # A pipe or a terminal cannot be corrected.
            os.pwrite(self._file.fileno(), _COMPLETE, 0)
        elif self._file.seekable() and not self.path.exists():
            raise FileNotFoundError(f"the results file {self.path} vanished during the run")
        self.results.meta.complete = True

    def close(self) -> None:
        self._file.close()


def read_results(path: Path) -> Results:
    meta: Meta | None = None
    cases: dict[str, CaseResult] = {}
    for number, value in numbered_json_lines(read_bytes(path), str(path)):
        if isinstance(value, dict):  # The published format does not say which keys may be null.
            value = {key: inner for key, inner in value.items() if inner is not None}
        try:
            if meta is None:
                meta = _read_meta(value)
            elif (case := convert(value, CaseResult)) is not cases.setdefault(case.id, case):
                raise InvalidInput("", f'the case "{case.id}" has a second result')
        except InvalidInput as error:
            raise located(error, f"{path}:{number}") from None
    if meta is None:
        raise InvalidInput(str(path), "the results file is empty")
    return Results(meta, list(cases.values()))


def _read_meta(value: object) -> Meta:
    if not isinstance(value, dict) or value.get("kind") != "meta":
        raise InvalidInput("", 'not a results file: its first line must have "kind": "meta"')
    if (meta := convert(value, Meta)).results_version > RESULTS_VERSION:
        raise InvalidInput("", f"results version {meta.results_version} needs a newer kogen-conformance")
    return meta
