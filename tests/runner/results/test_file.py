"""A results file of every version opens whole in this release. The files in stored/ are never rewritten."""

import json
from pathlib import Path

import msgspec
import pytest

from kogen_runner.results.file import read_results
from kogen_runner.results.model import RESULTS_VERSION


def holds_all_of(read, stored):
    if isinstance(stored, dict):
        return all(key in read and holds_all_of(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds_all_of, read, stored))
    return read == stored


@pytest.mark.parametrize("version", range(1, RESULTS_VERSION + 1))
def test_a_stored_file_opens_whole(version):
    path = Path(__file__).with_name("stored") / f"version-{version}.jsonl"
    results = read_results(path)
    stored = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert holds_all_of(json.loads(msgspec.json.encode([results.meta, *results.cases])), stored)
    assert results.complete
    assert {case.status for case in results.cases} == {"pass", "fail", "error", "skip"}
