"""Tokens and host names are taken out of results."""

import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kogen_runner.results.rewriting import anonymiser, redactor
from trials import kogen, run_cases

TOKEN = "".join(f"{number:x}Q" for number in range(100))


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 150), st.integers(24, 300), st.sampled_from([" ", '"', "…", "\n", "="]))
def test_what_clipping_leaves_of_a_token_is_hidden(start, length, around):
    assert redactor([TOKEN], {})(around + TOKEN[start : start + length] + around) == f"{around}<token 1>{around}"


def test_different_tokens_stay_different_and_other_text_stays():
    redact = redactor(["first-token-here", "other-token-here"], {"API_KEY": "a-given-secret", "MODE": "a-plain-value"})
    text = f"first-token-here other-token-here first-token-here a-given-secret a-plain-value {'a' * 40}"
    assert redact(text) == f"<token 1> <token 2> <token 1> <token 3> a-plain-value {'a' * 40}"


def test_only_whole_names_are_replaced():
    names = anonymiser({"/home/pat": "home", "/home/pat/w": "workdir", "/": "cwd"}, "pat")
    assert names("/home/pat/w/a /home/pat/wx pat@host path") == "<workdir>/a <home>/wx <user>@host path"


def test_portable_results_name_no_path_or_user(tmp_path):
    case = {"fixture": "none", "steps": [kogen("echo $USER $HOME {data} {python} {kogen}", expect={"stdout": ""})]}
    env = os.environ | {"LOGNAME": "someone-private"}
    run = run_cases(tmp_path, {"a": case}, "--portable", "--time-scale", "1", "--html", tmp_path / "page.html", env=env)

    assert "<user> <workdir>/a/home <suite>/data <python>/bin/python" in run.said("a")
    for text in (run.path.read_text(), (tmp_path / "page.html").read_text()):
        assert str(tmp_path) not in text
        assert "someone-private" not in text
    assert f"inspect {tmp_path}/work/a" in run.process.stdout
