"""`mutate`, with patches of the real control."""

import pytest

from trials import cli, write_suite

VERSION = {"run": ["kogen", "version"], "expect": {"exit": 0, "stdout_regex": "^kogen "}, "timeout": 60}
CASES = {
    "version": {"fixture": "none", "steps": [{"sleep": 0}, VERSION]},
    "usage": {"fixture": "none", "steps": [{"run": ["kogen", "nope"], "expect": {"exit": 2}}]},
}
PRINT = 'print(f"kogen {SPEC_COMMIT}'


def edit(old, new):
    return [{"file": "main.py", "old": old, "new": new}]


def mutant(name, edits, caught_by, spares):
    return {"id": name, "clause": "§1", "bug": "", "edits": edits, "caught_by": caught_by, "spares": spares}


RENAMED = mutant("renamed", edit(PRINT, 'print(f"other {SPEC_COMMIT}'), {"version": 2}, "usage")
LENIENT = mutant("lenient", edit("return answer.code", "return 0"), {"usage": 1}, "version")


def mutate(tmp_path, mutants, *flags, variants=(), cases=CASES):
    suite = write_suite(tmp_path / "suite", cases, {"mutants/m.json": mutants, "variants/v.json": list(variants)})
    return cli("mutate", "--suite", suite, "--workdir", tmp_path / "work", *flags)


def test_every_case_catches_its_mutant_and_passes_the_variants(tmp_path):
    wrapper = {"id": "wrapped", "clause": "§1", "change": "", "wrapper": 'exec "$control" "$@"'}
    done = mutate(tmp_path, [RENAMED, LENIENT], variants=[wrapper])
    assert done.returncode == 0, done.stdout
    assert ["caught", "renamed", "§1", "version", "(step", "2)"] in map(str.split, done.stdout.splitlines())
    assert "Variants: 2 cases passed" in done.stdout
    assert list((tmp_path / "work").iterdir()) == []


@pytest.mark.parametrize(
    ("changes", "saying"),
    [
        ({"edits": edit(PRINT, f"pass; {PRINT}")}, "version passed"),
        ({"caught_by": {"version": 1}}, "failed at step 2, not 1"),
        ({"edits": edit(PRINT, f"1 / 0; {PRINT}")}, "crash, which is no catch"),
        ({"edits": edit(PRINT, f"( {PRINT}")}, "breaks main.py"),
        ({"edits": edit("no such text", "")}, "no longer applies"),
        ({"edits": RENAMED["edits"] + LENIENT["edits"]}, "it must spare usage"),
    ],
)
def test_what_is_no_proof(tmp_path, changes, saying):
    done = mutate(tmp_path, [RENAMED | changes], "--case", "version", "--variants", "skip")
    assert done.returncode == 1
    assert saying in done.stdout


def test_a_timeout_is_no_catch(tmp_path):
    hangs = RENAMED | {"edits": edit(PRINT, f"__import__('time').sleep(600); {PRINT}")}
    cases = CASES | {"version": {"fixture": "none", "steps": [{"sleep": 0}, VERSION | {"timeout": 0.2}]}}
    done = mutate(tmp_path, [hangs], "--case", "version", "--variants", "skip", cases=cases)
    assert (done.returncode, "only timed out" in done.stdout) == (1, True)


def test_a_case_without_a_mutant_is_unproven(tmp_path):
    done = mutate(tmp_path, [RENAMED], "--variants", "skip")
    assert (done.returncode, "Cases that catch no mutant (1): usage" in done.stdout) == (1, True)


def test_a_case_that_fails_a_variant_asserts_too_much(tmp_path):
    variant = {"id": "v", "clause": "§1", "change": "", "edits": RENAMED["edits"]}
    done = mutate(tmp_path, [], "--variants-only", "--variants", "each", variants=[variant])
    assert (done.returncode, "FAIL version" in done.stdout) == (1, True)
