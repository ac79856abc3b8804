"""JUnit, the page's text, GitHub's output, and what none of them may hold."""

import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kogen_runner.findings import Finding
from kogen_runner.results import github, html, junit
from kogen_runner.results.file import Results, read_results
from kogen_runner.results.model import CaseResult, Failure, InstanceResult, Meta, Moment
from trials import cli


def test_junit_has_each_case_with_its_outcome(mixed):
    root = ElementTree.parse(mixed.junit).getroot()

    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["6", "2", "1", "1"]
    assert {suite.get("name"): suite.get("tests") for suite in root} == {"cli": "4", "state": "2"}
    cases = {case.get("name"): case for case in root.iter("testcase")}
    assert [child.tag for child in cases["passes"]] == ["properties"]
    assert cases["skips"].find("skipped").get("message") == "not here"
    assert "nobody" in cases["errs"].find("error").get("message")
    failure = cases["prints <b>"].find("failure").text
    assert r"+<img src=x onerror=alert(1)>]]></pre>\x1b[2J\x00" in failure
    assert "--case 'prints <b>' --keep" in failure


def test_junit_of_a_run_that_ended_early_is_red():
    root = ElementTree.fromstring(junit.render(Results(Meta(complete=False, selected=["a"]), [])))
    assert root.get("errors") == "1"


def test_no_report_holds_a_token(mixed):
    injected = json.loads((mixed.folder / "work" / "leaks" / "auth.json").read_text())["tokens"]["access_token"]
    reports = [path.read_text() for path in (mixed.path, mixed.junit, mixed.page, mixed.summary)]
    for text in (*reports, mixed.process.stdout, cli("inspect", "-v", mixed.folder / "work" / "leaks").stdout):
        assert re.search("(<|&lt;)token [0-9]", text)
        for secret in ("01234567890123456789", "hunter2", injected[-30:], injected[40:70]):
            assert secret not in text


def test_github_gets_annotations_and_a_summary_and_no_other_command(mixed):
    commands = [line for line in mixed.process.stdout.splitlines() if line.lstrip().startswith("::") or "##[" in line]

    assert sorted(line.partition("%3A")[0] for line in commands) == [
        f"::error title={name}" for name in ("errs", "leaks", "prints <b>")
    ]
    summary = mixed.summary.read_text()
    assert "not conformant" in summary
    assert set(re.findall(r"</?(\w+)", summary)) == {"pre", "details", "summary"}
    assert "\x1b" not in mixed.process.stdout + summary


def test_a_gate_s_known_failures_get_no_annotation(mixed):
    lines = github.annotations(read_results(mixed.path), {"leaks": "bug", "passes": "bug", "prints <b>": "bug"})
    assert sorted(line.partition("%3A")[0] for line in lines) == ["::error title=errs", "::error title=passes"]


def test_report_makes_the_same_files_from_the_results_alone(mixed, tmp_path):
    (copy := tmp_path / "results.jsonl").write_bytes(b"\xef\xbb\xbf" + mixed.path.read_bytes().replace(b"\n", b"\r\n"))

    assert cli("report", copy).returncode == cli("report", copy, "--junit", tmp_path / "j.xml").returncode == 0

    assert (tmp_path / "results.html").read_text() == mixed.page.read_text()
    assert (tmp_path / "j.xml").read_text() == mixed.junit.read_text()
    assert "would overwrite" in cli("report", copy, "--html", copy).stderr
    assert "cannot write" in cli("report", copy, "--html", copy / "page.html").stderr


@pytest.mark.parametrize("render", [html.render, junit.render])
def test_a_file_from_the_original_runner_has_a_report(render):
    case = CaseResult(id="a", profile="cli", spec=None, status="fail", failures=[Failure("1:x", ["step 1 (run): no"])])
    assert "[1:x] step 1 (run): no" in render(Results(Meta(), [case]))


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck), max_examples=15)
@given(
    st.lists(st.sampled_from(["<x>", '"', "'", "&", "]]>", "\0", "\x1b", "\r", "\n", "\ufffe", "\u202e"]), max_size=9)
)
def test_any_text_stays_text(pieces):
    text = "".join(pieces)
    finding = Finding(text, f"a\nb\n{text}", text + "\n\n", "failed", "the text", neighbours={"1": text})
    instance = InstanceResult(text, "fail", 1, text, [finding], {"stdout": text}, error=text, message=text)
    instance.timeline, instance.workdir = [Moment(0, "event", text)], text
    names = dict.fromkeys(("id", "profile", "title", "spec", "file", "reason"), text)
    case = CaseResult(**names, status="fail", failures=[Failure(text, [text])], details=[instance], workdirs=[text])
    results = Results(Meta(suite=text, kogen=text, platform=text, started=text, rerun=[text]), [case])

    assert len(list(ElementTree.fromstring(junit.render(results)).iter("failure"))) == 1
    for report in (html.render(results), github.job_summary(results, {})):
        assert not re.search("<x|[\0\x1b\r\u202e]", report)
