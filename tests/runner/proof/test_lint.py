import pytest

from kogen_runner.proof.lint import lint_case, lint_suite
from kogen_runner.suite.folder import open_suite
from kogen_runner.suite.selection import Catalogue
from trials import check, cli, kogen, write_suite

SOUND = kogen("echo ${chekout} {path} {2}", expect={"exit": 0})
ANY = {"id": "any", "repeat": "always", "expect": {"role": "builder"}, "reply": {"text": ""}}


def remarks(tmp_path, case, files=None):
    suite = open_suite(write_suite(tmp_path, {"c": {"steps": [SOUND]} | case}, files))
    catalogue = Catalogue(suite)
    found = [*lint_case(suite, catalogue.cases[0], False, ["§1.1"]), *lint_suite(suite, catalogue)]
    return [f"{level}: {text}" for level, text in found]


def test_a_sound_case_gets_no_remark(tmp_path):
    steps = [kogen("x", background="b"), {"wait": {"name": "b", "capture": {"v": "."}}}, check(vars={"v": "{var:v}"})]
    script = [ANY | {"id": "first", "expect": {"role": "builder", "turn": 1}}, ANY]
    assert remarks(tmp_path, {"steps": [SOUND, *steps], "fake": True, "script": script, "spec": ["§1.1"]}) == []


@pytest.mark.parametrize(
    ("case", "saying"),
    [
        ({"titel": ""}, 'did you mean "title"'),
        ({"steps": [kogen("true"), check(events={"slug": "x"}, vars={})]}, "asserts nothing"),
        ({"steps": [SOUND, kogen("cd {chekout}")]}, 'did you mean "checkout"'),
        ({"steps": [kogen("x", expect={"stdout_regex": "("})]}, "does not compile"),
        ({"steps": [SOUND, {"wait": "q"}]}, 'the background command "q"'),
        ({"steps": [check(checkout_unchanged="s")]}, 'the snapshot "s"'),
        ({"steps": [SOUND, kogen("{var:v}")]}, 'the variable "v"'),
        ({"fake": True, "script": [ANY], "steps": [check(fake_requests=[{"select": {"step": "an"}}])]}, 'mean "any"'),
        ({"steps": [SOUND, {"intent": "greet"}]}, "intents/greet"),
        ({"steps": [kogen("x", expect={"stdout": {"data": "page.txt"}})]}, "data/page.txt"),
        ({"steps": [kogen("x", expect={"stdout": {"page": "page.txt"}})]}, "is not pinned"),
        (
            {"fake": True, "script": [ANY, {"expect": {"role": "builder", "turn": 2}, "reply": {"text": ""}}]},
            "never be reached",
        ),
        ({"spec": ["§1.2"]}, "clauses.json"),
    ],
)
def test_an_error(tmp_path, case, saying):
    [remark] = remarks(tmp_path, case)
    assert remark.startswith("error: ") and "c.json" in remark and saying in remark


def test_warnings(tmp_path):
    found = remarks(tmp_path, {"needs": ["elixr"], "steps": [kogen("x", background="b", expect={"exit": 0})]})
    assert [remark.split(": ")[0] for remark in found] == ["warning", "warning"]


@pytest.mark.parametrize(
    ("chain", "saying"), [({"c": "gone"}, "not in the suite"), ({"a": "b", "b": "a"}, "in a circle")]
)
def test_supersession_chains(tmp_path, chain, saying):
    overlay = {"superseded": {old: {"replacement": new} for old, new in chain.items()}}
    [first, *_] = remarks(tmp_path, {}, {"profiles/v1.2.json": overlay})
    assert first.startswith("error: ") and saying in first


def test_duplicate_ids_and_the_lock(tmp_path):
    suite = write_suite(tmp_path, {"a": {"steps": [SOUND]}}, {"data/table.json": []})
    assert cli("lint", "--suite", suite, "--lock").returncode == 0
    write_suite(tmp_path, {}, {"data/__pycache__/helper.pyc": "left by pip"})
    assert cli("lint", "--suite", suite).returncode == 0
    write_suite(tmp_path, {"b": {"id": "a", "steps": [SOUND]}}, {"data/table.json": [1]})
    done = cli("lint", "--suite", suite)
    assert done.returncode == 1
    for saying in ("already used by cases/cli/a.json", "b.json: differs from suite.lock", "table.json: differs"):
        assert saying in done.stdout
