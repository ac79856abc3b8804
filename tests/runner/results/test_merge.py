"""`run --shard` and `merge`."""

import getpass
import json

import pytest

from hosting import shell_case
from trials import Run, cli, run_suite, write_suite

CASES = {"a": shell_case(), "b": shell_case("false"), "c": shell_case()}


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    suite = write_suite(folder / "suite", CASES)
    return [run_suite(suite, folder / str(index), "--shard", f"{index}/2") for index in (1, 2)]


def edited(shard, path, /, drop=0, **meta):
    lines = [shard.meta | meta, *list(shard.cases.values())[drop:]]
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def test_the_shards_make_the_whole_run(shards, tmp_path):
    assert [(sorted(shard.cases), shard.process.returncode) for shard in shards] == [(["a", "c"], 0), (["b"], 1)]
    out, junit = tmp_path / "all.jsonl", tmp_path / "junit.xml"
    whole = Run(cli("merge", shards[1].path, shards[0].path, "--out", out, "--junit", junit), out)
    assert (whole.process.returncode, whole.meta["complete"], whole.meta["selected"]) == (1, True, ["a", "b", "c"])
    assert whole.cases == shards[0].cases | shards[1].cases
    assert junit.read_text().count("<testcase ") == 3


@pytest.mark.parametrize(("changes", "status"), [({}, 0), ({"complete": False}, 1), ({"drop": 1}, 1)])
def test_the_gate_excuses_a_known_failure_but_no_unfinished_shard(shards, tmp_path, changes, status):
    (known := tmp_path / "known.json").write_text('{"b": {"class": "bug"}}')
    first = edited(shards[0], tmp_path / "1.jsonl", **changes)
    assert cli("merge", first, shards[1].path, "--gate", "--expectations", known).returncode == status


@pytest.mark.parametrize(
    ("meta", "saying"),
    [
        (None, "missing shards: 2/2"),
        ({"shard": {"index": 1, "count": 2, "selection": ["a", "b", "c"]}}, "repeats shard 1/2"),
        ({"shard": {"index": 2, "count": 2, "selection": ["a", "b"]}}, "a different selection"),
        ({"shard": None}, "not the results of a shard"),
        ({"suite_digest": "other"}, "a different suite"),
        ({"implementation_sha256": "other"}, "a different implementation"),
        ({"selected": ["b", "c"]}, "overlap or leave cases out"),
    ],
)
def test_parts_of_different_wholes_are_refused(shards, tmp_path, meta, saying):
    second = [edited(shards[1], tmp_path / "2.jsonl", **meta)] if meta else []
    done = cli("merge", shards[0].path, *second, "--out", tmp_path / "all.jsonl")
    assert (done.returncode, saying in done.stderr, (tmp_path / "all.jsonl").exists()) == (2, True, False), done.stderr


def test_durations_balance_the_shards_and_a_shard_may_be_empty(shards, tmp_path):
    suite = write_suite(tmp_path / "suite", CASES)
    times = [{"id": name, "profile": "cli", "status": "pass", "duration_ms": ms} for name, ms in [("a", 1), ("c", 900)]]
    (earlier := tmp_path / "earlier.jsonl").write_text("\n".join(map(json.dumps, [shards[0].meta, *times])))
    assert list(run_suite(suite, tmp_path, "--shard", "1/2", "--durations", earlier).cases) == ["c"]
    empty = run_suite(suite, tmp_path, "--shard", "4/4")
    assert (empty.cases, empty.meta["complete"], empty.process.returncode) == ({}, True, 0)


def test_a_portable_shard_keeps_its_case_ids(tmp_path):
    suite = write_suite(tmp_path / "suite", {f"as-{getpass.getuser()}": shell_case()})
    assert cli("merge", run_suite(suite, tmp_path, "--shard", "1/1", "--portable").path).returncode == 0


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2"])
def test_a_shard_that_cannot_be_is_refused(shard):
    assert "is not I/N" in cli("run", "--control", "--shard", shard).stderr
