"""`diff`, between two shells that differ only in the variable SIDE."""

import json
import shlex

import pytest

from trials import cli, http, kogen, request, user, write_suite


def either(left, right, **keys):
    step = kogen(f"if [ $SIDE = left ]; then {left}; else {right}; fi", **keys)
    return {"fixture": "none", "time_scale": 1, "steps": [step]}


def asking(left, right):
    posts = [shlex.join(http(request(body))["run"]) for body in (left, right)]
    return either(*(f"{post} > /dev/null" for post in posts)) | {"fake": True, "script": [{"reply": {"text": "ok"}}]}


def committing(text, message="m"):
    return f"echo {text} > f; git add f; git commit -qm {message}; git rev-parse HEAD"


IDENTITY = 'echo "$HOME $KOGEN_AUTH_URL (pid $$) wall_ms=$$"; ' + committing("same")
PLANTED = {
    "identity": (
        "agree",
        either(IDENTITY, f"export GIT_AUTHOR_DATE='1234567890 +0000'; {IDENTITY}") | {"fixture": "empty"},
    ),
    "asked-for-silence": ("agree", either("true", "true", expect={"stdout": ""})),
    "prompts": ("agree", asking({"input": [user("Do it")]}, {"input": [user("Please")]})),
    "both-wrong": ("agree", either("echo a", "echo a", expect={"exit": 1})),
    "kind": ("kind-only", either("""echo '{"priority": 1}'""", """echo '{"priority": "1"}'""")),
    "order": ("order-only", either("echo a; echo b", "echo b; echo a")),
    "text": ("disagree", either("echo a; echo b; echo c", "echo x; echo b; echo y")),
    "exit": ("disagree", either("echo a", "echo a; exit 3")),
    "model": ("disagree", asking({"model": "a"}, {"model": "b"})),
    "tree": ("disagree", either(committing("a"), committing("b")) | {"fixture": "empty"}),
    "message": ("disagree", either(committing("a"), committing("a", "n")) | {"fixture": "empty"}),
    "untracked": ("disagree", either("echo; echo a > f", "echo; echo b > f") | {"fixture": "empty"}),
    "racy": ("disagree", either("echo a", "echo b") | {"race": "by design"}),
    "racy-verdict": ("disagree", either("echo a", "echo b", expect={"stdout": "a\n"}) | {"race": "by design"}),
    "gravest": (
        "disagree",
        either("echo a; echo b", "{row.does}") | {"rows": [{"does": "echo b; echo a"}, {"does": "echo c"}]},
    ),
    "left-mute": ("left-silent", either("true", "echo a")),
    "right-mute": ("right-silent", either("echo a", "true")),
    "both-mute": ("right-silent", either("true", "true", expect={"stdout": "a\n"})),
    "left-is-cut-off": ("left-error", either("yes | tr -d '\\n'", "echo a")),
    "right-crashes": ("right-error", either("echo a", "ulimit -c 0; kill -ABRT $$")),
    "both-crash": ("both-error", either(*["echo controller/internal_error: x; exit 70"] * 2, expect={"exit": 0})),
    "skipped": ("undetermined", either("echo a", "echo a") | {"needs": ["elixir"]}),
    "unreadable": ("undetermined", either(*["echo a; rm -rf .git"] * 2) | {"fixture": "empty"}),
}
CASES = {name: case for name, (_, case) in PLANTED.items()}
CASES["unsteady"] = either("echo a", "echo a")
CASES["unsteady"]["steps"].append(kogen("[ $SIDE = left ] || echo x >> ../../count; cat ../../count 2>&1 | wc -l"))


@pytest.fixture(scope="module")
def diff(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    suite = write_suite(folder / "suite", CASES)
    for side in ("left", "right"):
        (folder / side).write_text(f'#!/bin/sh\nSIDE={side} exec /bin/sh "$@"\n')
        (folder / side).chmod(0o755)

    def run(*flags, right="right", known=None):
        if known is not None:
            (folder / "known.json").write_text(json.dumps(known))
            flags += "--adjudications", folder / "known.json"
        sides = "--left", folder / "left", *(["--right", folder / right] if right else [])
        return cli("diff", "--suite", suite, *sides, "--workdir", folder / "work", "--skip-needs", "elixir", *flags)

    run.folder = folder
    return run


def lines(process):
    return {line["id"]: line for line in map(json.loads, process.stdout.splitlines())}


def test_planted_differences_land_in_their_buckets(diff):
    process = diff("--json", "--case", ",".join(PLANTED))
    rulings = lines(process)

    assert {name: line["bucket"] for name, line in rulings.items()} == {n: b for n, (b, _) in PLANTED.items()}
    assert process.returncode == 1
    first = {name: line["differences"][0] for name, line in rulings.items() if line["differences"]}
    assert first["text"] == {"where": "command 1/stdout/0", "bucket": "disagree", "left": "a", "right": "x"}
    assert first["tree"]["where"] == "checkout/refs/heads/main/0/files/f/content/0"
    assert first["model"]["where"].startswith("requests of unknown a")
    assert [rulings[name]["open"] for name in ("racy", "racy-verdict")] == [0, 1]
    assert "4 agree, 2 undetermined, 1 kind-only, 1 order-only, 9 disagree" in process.stderr
    assert "Agreeing, but failing the case (1): both-wrong" in process.stderr
    assert not [path for path in (diff.folder / "work").iterdir() if path.is_dir()]


def test_raw_compares_prompts_but_not_identity(diff):
    rulings = lines(diff("--json", "--raw", "--case", "prompts,identity"))
    assert (rulings["prompts"]["bucket"], rulings["identity"]["bucket"]) == ("disagree", "agree")
    assert rulings["prompts"]["differences"][0]["where"].endswith("/0/body/input/0/content/0/text")


def test_repeats_find_the_side_that_differs_from_itself(diff):
    output = diff("--repeat", "2", "--case", "unsteady").stdout
    assert "nondeterministic unsteady\n  right against itself/command 2/stdout/0" in output
    assert "left against" not in output

    alone = diff("--repeat", "2", "--case", "text", "--keep", right=None)
    assert (alone.returncode, "Buckets: 1 agree" in alone.stdout) == (0, True)
    for kept in (diff.folder / "work").glob("text.left*"):
        assert cli("inspect", kept).stdout.startswith("PASS text")
        kept.rename(diff.folder / kept.name)
    assert len(list(diff.folder.glob("text.left*"))) == 2


def test_an_adjudication_excuses_only_what_it_names_and_stale_ones_are_listed(diff):
    def entry(case, where):
        return {"case": case, "where": where, "right": "left", "clause": "§1.1", "reason": "Because."}

    partly = diff("--case", "text", known=[entry("text", "command 1/stdout/0")])
    assert (partly.returncode, "command 1/stdout/2" in partly.stdout) == (1, True)

    known = [entry("te*", "command 1/stdout"), entry("text", "origin"), entry("gone", "*"), entry("exit", "*")]
    wholly = diff("--case", "text", known=known)
    assert wholly.returncode == 0
    assert "known: left is right by §1.1: Because." in wholly.stdout
    stale = [line.partition(": ")[2] for line in wholly.stdout.splitlines() if line.startswith("Stale")]
    assert stale == ['"text" at "origin"', '"gone" at "*"']


def test_bad_calls(diff):
    for process, saying in (
        (diff(right=None), "--repeat"),
        (diff("--case", "skipped"), "no case could be compared"),
        (diff(known=[{"case": "a", "where": "b", "right": "left", "clause": "§1"}]), "reason"),
    ):
        assert (process.returncode, saying in process.stderr) == (2, True)
