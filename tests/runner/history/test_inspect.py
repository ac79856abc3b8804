"""`inspect`, on worlds that real runs kept."""

import re
import shutil
import sys

import pytest

from trials import check, cli, http, kogen, request, run_cases, user

RUN = "{state_root}/runs/" + "a" * 32
HELLO = request({"input": [user("hello")]})
MESS = f"""
mkdir -p {RUN} {RUN[:-32]}{"b" * 32} {{state_root}}/{"a" * 32}-R1
echo '{{"status": "running"}}' > {RUN}/run.json
{{python}} -c 'import time; print(dict(event="started", ts=time.time_ns() // 10**6))' | tr "'" '"' > {RUN}/events.jsonl
printf '{{"event": "pl' >> {RUN}/events.jsonl
git -C {{origin}} update-ref refs/kogen/claim main
"""
CASES = {
    "messy": {
        "fake": True,
        "script": [{"id": "hello", "reply": {"text": "hi"}, "side_effect_sh": "true"}],
        "steps": [
            http(HELLO),
            {"fake": {"reset": True, "script": [{"id": "later", "expect": {"model": "m"}, "reply": {"text": "ho"}}]}},
            kogen(MESS),
            http(HELLO),
            check(fake_remaining=[]),
        ],
    },
    "clean": {"steps": [{"intent": {"intent_text": "a", "test_text": "b"}}, {"synthetic_run": {}}]},
    "bare": {"fixture": "none", "steps": [kogen("true")]},
    "long": {"fixture": "none", "steps": [*[kogen("true")] * 110, kogen("false", expect={"exit": 0})]},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("kept"), CASES, "--keep", "--time-scale", "1", "--env", "GIVEN=by-the-run")


def problems(output):
    return dict(re.findall(r"(?m)^  ([a-z ]+): +(.*)$", output.partition("\nProblems\n")[2]))


def test_it_shows_one_timeline_and_every_problem_and_changes_nothing(run):
    world = run.path.parent / "messy"
    before = {path: path.lstat().st_ctime_ns for path in world.rglob("*")}

    output = cli("inspect", world).stdout

    assert output.startswith("FAIL messy   step 5: assert\n")
    lines = re.findall(r"(?m)^ +\d+\.\d{3}  (command|request|side effect|event) +(.*)", output)
    kinds = [kind for kind, text in lines if "the journal is" not in text]
    assert kinds == ["command", "request", "side effect", "command", "event", "command", "request"]
    found = problems(output)
    assert re.search(r"b/events.jsonl is missing", found["missing or torn journals"])
    assert re.search(r"a/events.jsonl is torn at line 2", found["missing or torn journals"])
    assert "aaaaaaaa has the status running, and its last event is started" in found["runs that never finished"]
    assert found["a leftover claim"].startswith("refs/kogen/claim")
    assert found["leftover workspaces"].endswith("a-R1")
    assert (found["unmatched requests"], found["unserved script steps"]) == ("request 1 (unknown, turn 1)", "later")
    assert before == {path: path.lstat().st_ctime_ns for path in world.rglob("*")}


def test_it_tells_none_from_no_evidence(run, tmp_path):
    assert set(problems(cli("inspect", run.path.parent / "clean").stdout).values()) == {"none"}

    copy = shutil.copytree(run.path.parent / "bare", tmp_path / "copy")
    (copy / "fake-requests.json").write_text('{"requests": [{}], "oauth": [], "remaining": [], "side_effects": []}')
    (copy / "commands.json").unlink()
    output = cli("inspect", copy).stdout
    assert [answer.partition(" (")[0] for answer in problems(output).values()] == ["no evidence"] * 6
    assert "no evidence of commands" in output
    assert "move it back" in cli("inspect", "--shell", copy, input="").stderr
    assert "not a kept case folder, but it holds bare" in cli("inspect", run.path.parent).stderr


def test_a_result_s_timeline_is_bounded_and_keeps_its_end(run):
    timeline = run.cases["long"]["details"][0]["timeline"]
    assert (len(timeline), timeline[-1]["text"]) == (201, "1 (sh -c false)")


def test_the_shell_has_the_environment_and_a_live_fake(run):
    world = run.path.parent / "messy"
    client = (
        "import os, urllib.request as u; "
        "print(u.urlopen(os.environ['KOGEN_PROVIDER_URL'], b'{\\\"model\\\": \\\"m\\\"}').read())"
    )
    script = f"pwd; kogen -c 'echo $HOME $MORE'; {sys.executable} -c \"{client}\"; sleep 600 &\nexit 7\n"

    shell = cli("inspect", "--shell", world, "--env", "MORE=yes", input=script)

    assert shell.returncode == 7, shell.stderr
    assert f"{world}/checkout\n{world}/home yes\n" in shell.stdout
    assert "msg_later" in shell.stdout
    assert "also set GIVEN" in shell.stdout
    assert "by-the-run" not in (world / "world.json").read_text()
