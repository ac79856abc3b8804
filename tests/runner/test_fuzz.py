"""Seeded fuzzing of what the runner parses. Whatever is in a file, the answer is a value or one clear message."""

import copy
import json
import random

import pytest

from kogen_fake.validation import InvalidInput
from kogen_runner.proof.lint import lint_case
from kogen_runner.results import html, junit
from kogen_runner.results.file import read_results
from kogen_runner.results.summary import summary
from kogen_runner.suite.folder import BUNDLED, open_suite
from kogen_runner.suite.selection import Catalogue, read_case
from trials import check, kogen, run_cases, write

JUNK = [
    None,
    True,
    0,
    -1,
    1.5,
    10**15,
    "",
    "~(",
    "$x",
    "{row.x}",
    "{*row.x}",
    "../..",
    "\0",
    "é\n",
    [],
    [[]],
    [None],
    {},
]
JUNK += [{"": {}}, {"include": 1}, {"$len": []}, {"include": "plan"}, "x" * 300]


def mangled(value, rng):
    """A copy with one value replaced, one key renamed or one part removed."""
    holder = [copy.deepcopy(value)]
    parent, key = holder, 0
    while isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.9:
        parent = parent[key]
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
    action = rng.random()
    if action < 0.8 or parent is holder:
        parent[key] = copy.deepcopy(rng.choice(JUNK))
    else:
        removed = parent.pop(key)
        if action < 0.9 and isinstance(parent, dict):
            parent[rng.choice(["run", "expect", "rows", "assert", "x"])] = removed
    return holder[0]


@pytest.mark.parametrize("seed", range(2))
def test_cases(seed, tmp_path):
    rng, suite = random.Random(seed), open_suite(BUNDLED)
    originals = [file.raw for file in Catalogue(suite).cases if len(str(file.raw)) < 2500]
    for _ in range(500):
        (path := tmp_path / "case.json").write_text(json.dumps(mangled(rng.choice(originals), rng)))
        remarks = list(lint_case(suite, read_case(path, "case.json"), projected=bool(seed), clauses=[]))
        assert all("case.json" in remark.text for remark in remarks)


def test_results_files(tmp_path):
    rng, path = random.Random(0), tmp_path / "mangled.jsonl"
    cases = {"a": {"spec": ["§1"], "steps": [kogen("echo a; echo b", expect={"stdout": "c\nd\n"})]}}
    lines = [json.loads(line) for line in run_cases(tmp_path, cases).path.read_text().splitlines()]
    read = 0
    for _ in range(300):
        changed = mangled(lines, rng)
        path.write_text("\n".join(map(json.dumps, changed if isinstance(changed, list) else [changed])))
        try:
            results = read_results(path)
        except InvalidInput as error:
            assert "mangled.jsonl" in str(error)
            continue
        assert "Verdict" in list(summary(results, {}, clauses=True))[-1]
        assert html.render(results) and junit.render(results)
        read += 1
    assert read > 30


def test_journals(tmp_path):
    """What an implementation wrote can fail a case, but never trips the runner."""
    rng = random.Random(0)
    record = {"slug": "greet", "started_ms": 1, "cleanup_pending": False, "recovery": [{"verification": "unverified"}]}
    record["recovery"][0] |= {"base": "b", "workspace": "w", "ref": "refs/heads/main", "tree": "t", "archive": "a"}
    stage = {"event": "model_stage", "ts": 2, "stage": "plan", "rung": "R1", "tokens": {"input": 1}, "cache_key": "k"}
    events = [{"event": "started", "ts": 1}, stage, {"event": "repair", "rung": "R1", "repairs_left": 5}]
    events += [{"event": "provider_retry", "delay_ms": 1500}, {"event": "finished", "status": "landed"}]
    folder, rows = "{state_root}/runs/r", []
    for _ in range(60):
        lines = mangled(events, rng)
        journal = "".join(f"{json.dumps(line)}\n" for line in (lines if isinstance(lines, list) else [lines]))
        rows.append({"run": json.dumps(mangled(record, rng) if rng.random() < 0.5 else record), "journal": journal})
    written = [
        write(f"{folder}/run.json", "{row.run}", expand=False),
        write(f"{folder}/events.jsonl", "{row.journal}", expand=False),
    ]
    everything = check(
        events={"subsequence": ["started", stage], "sequence_equal": [0, 0]},
        prompt_cache_keys=True,
        v13={"kind": "recovery"},
    )
    cases = {
        name: {"fixture": "empty", "fake": True, "rows": rows, "steps": [*written, last]}
        for name, last in (("a", everything), ("b", kogen("true")))
    }
    run = run_cases(tmp_path, cases, files={"suite.json": (BUNDLED / "suite.json").read_text()})
    assert [case["instances"]["errors"] for case in run.cases.values()] == [0, 0], run.said("a") + run.said("b")
