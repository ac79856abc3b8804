"""`submit` against `serve` on SQLite."""

import hashlib
import io
import os
import platform
import signal
import ssl
import subprocess
import sys
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from hosting import OPERATOR, free_port, implementation, shell_case, until
from trials import cli, run_suite, write_suite

pytestmark = pytest.mark.slow

MIXED = {
    "passes": shell_case('[ "$GREETING" = "a b" ]'),
    "fails": shell_case("echo clue > $HOME/clue; exit 1", profile="format"),
    "odd, [id]": shell_case(),
}


def test_a_run_gives_a_local_runs_verdicts_with_reports_and_evidence(service, tmp_path):
    suite, kogen = write_suite(tmp_path / "suite", MIXED), implementation(tmp_path)
    reports = ["--junit", tmp_path / "junit.xml", "--html", tmp_path / "report.html"]
    sent = service.submit(suite, "--env", "GREETING=a b", "--revision", "abc123", *reports, kogen=kogen).ended(1)
    local = run_suite(suite, tmp_path, "--env", "GREETING=a b", kogen=kogen)

    assert sent.statuses == {name: case["status"] for name, case in local.cases.items()}
    assert sent.statuses == {"passes": "pass", "fails": "fail", "odd, [id]": "pass"}
    assert "PASS passes" in sent.process.output
    assert "Gate: red (1 failed or erred: fails)" in sent.process.output
    run = sent.run
    assert (run["state"], run["green"], run["revision"]) == ("finished", False, "abc123")
    assert run["implementation_sha256"] == hashlib.sha256(kogen.read_bytes()).hexdigest()
    assert (run["suite_digest"], run["platform"]) == (local.meta["suite_digest"], local.meta["platform"])
    for junit in ((tmp_path / "junit.xml").read_bytes(), service.call(f"/api/runs/{sent.id}/junit.xml").body):
        assert len(ElementTree.fromstring(junit).findall(".//testcase")) == 3
    assert "odd, [id]" in (tmp_path / "report.html").read_text()
    with tarfile.open(fileobj=io.BytesIO(service.call(f"/api/runs/{sent.id}/evidence/fails").body)) as evidence:
        assert evidence.extractfile("fails/home/clue").read() == b"clue\n"
    assert service.call(f"/api/runs/{sent.id}/evidence/passes").status == 404
    resumed = service.call(f"/api/runs/{sent.id}/events", headers={"Last-Event-ID": "2"}).body
    assert (resumed.count(b"event: case"), resumed.count(b"id: 3\n"), resumed.count(b"event: end")) == (1, 1, 1)


def test_advisory_profiles_and_expectations_reach_the_gate(service, tmp_path):
    (known := tmp_path / "known.json").write_text('{"passes": {"class": "bug"}}')
    sent = service.submit(MIXED, "--advisory", "format", "--expectations", known).ended(0)
    assert sent.statuses == {"passes": "fail", "fails": "fail", "odd, [id]": "pass"}


def test_a_folder_runs_from_its_entry_point_with_the_selection(service, tmp_path):
    implementation(tmp_path / "app/bin", '#!/bin/sh\n. "$(dirname "$0")/../lib/main.sh"\n')
    (tmp_path / "app/lib").mkdir()
    (tmp_path / "app/lib/main.sh").write_text("exit 0\n")
    sent = service.submit(MIXED, "--entry", "bin/kogen", "--case", "fail*", kogen=tmp_path / "app").ended(0)
    assert sent.statuses == {"fails": "pass"}


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (b"\xcf\xfa\xed\xfe" + bytes(60), "built for another platform"),
        ("#!/opt/absent/ruby\n", "its interpreter, '/opt/absent/ruby', is missing"),
        ("#!/usr/bin/env absent-runtime\n", "absent-runtime"),
    ],
)
def test_an_upload_that_cannot_start_gets_one_message(service, tmp_path, text, saying):
    sent = service.submit(MIXED, kogen=implementation(tmp_path, text)).ended(2)
    assert sent.process.output.count(f"kogen cannot start on the worker (Linux {platform.machine()})") == 1
    assert saying in sent.process.output
    assert (sent.run["state"], sent.run["green"], sent.run["counts"]) == ("refused", False, {})


@pytest.mark.parametrize(
    ("cases", "flags", "saying"),
    [
        (MIXED, ["--case", "pases"], 'did you mean "passes"'),
        (MIXED, ["--skip-needs", "nothing"], 'no case needs "nothing"'),
        (MIXED, ["--advisory", "fromat"], 'did you mean "format"'),
        (MIXED, ["--project", "a b"], "project"),
        ({"a": shell_case(), "b": shell_case(id="a")}, [], "is used twice"),
    ],
)
def test_a_bad_call_is_refused(service, cases, flags, saying):
    assert saying in service.submit(cases, *flags).ended(2).process.output


def test_a_wrong_token_an_absent_service_and_a_large_upload_are_named(service, tmp_path):
    assert "does not accept the token" in service.submit(MIXED, KOGEN_CI_TOKEN="wrong").ended(2).process.output
    assert "KOGEN_CI_TOKEN" in service.submit(MIXED, KOGEN_CI_TOKEN=None).ended(2).process.output
    absent = service.submit(MIXED, "--url", f"http://127.0.0.1:{free_port()}", "--patience", 0)
    assert "cannot be reached" in absent.ended(2).process.output
    large = service.submit(MIXED, kogen=implementation(tmp_path, os.urandom(3 << 20)))
    assert "the service takes 2 MiB" in large.ended(2).process.output


def test_the_same_key_is_the_same_run(service):
    cases, key = {"one": shell_case()}, ["--idempotency-key", "job-7"]
    first, again = service.submit(cases, *key), service.submit(cases, *key)
    assert first.ended(0).id == again.ended(0).id
    assert "other content" in service.submit({"one": shell_case("false")}, *key).ended(2).process.output


def test_a_cancelled_run_is_red_and_frees_its_worker(service):
    sent = service.submit({"quick": shell_case(), "slow": shell_case("sleep 600")})
    until(lambda: sent.run["counts"])
    service.call(f"/api/runs/{sent.id}/cancel", b"")
    assert sent.ended(1).statuses == {"quick": "pass"}
    assert cli("summary", sent.out).returncode == 1

    interrupted = service.submit({"quick": shell_case(), "slow": shell_case("sleep 600")})
    until(lambda: "PASS quick" in interrupted.process.output)
    interrupted.process.popen.send_signal(signal.SIGTERM)
    assert interrupted.ended(130).run["state"] == "cancelled"


def test_twenty_simultaneous_submissions_all_finish(service):
    sent = [service.submit({f"case-{n}": shell_case(f"exit {n % 2}")}) for n in range(20)]
    for n, one in enumerate(sent):
        assert one.ended(n % 2).statuses == {f"case-{n}": "fail" if n % 2 else "pass"}


def test_tls_and_a_token_made_at_the_first_start(host):
    subprocess.run([Path(sys.executable).with_name("kogen-fake"), "certs"], cwd=host.folder, check=True)
    ca = str(host.folder / "certs/ca.pem")
    token = host.serve("--tls", KOGEN_CI_TOKEN=None).event("operator_token")["token"]
    assert "SSL_CERT_FILE" in host.submit(MIXED, KOGEN_CI_TOKEN=token).ended(2).process.output
    host.submit({"one": shell_case()}, KOGEN_CI_TOKEN=token, SSL_CERT_FILE=ca).ended(0)
    host.server.popen.terminate()
    assert host.server.wait() == 0

    assert host.serve("--tls", "--no-worker", KOGEN_CI_TOKEN=None).events("operator_token") == []
    context = ssl.create_default_context(cafile=ca)
    assert len(host.call("/api/runs", token=token, context=context).json) == 1
    assert host.call("/api/runs", token=OPERATOR, context=context).status == 401
    assert not any(token.encode() in file.read_bytes() for file in (host.folder / "data").iterdir())
