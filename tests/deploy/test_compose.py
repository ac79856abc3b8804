"""compose.yaml, as Compose reads it. With no engine, each service is started from its command and environment."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hosting import OPERATOR, PASSWORD, call, implementation, need_own_network, postgres, shell_case, until
from trials import COMMAND, ROOT, write_suite

pytestmark = pytest.mark.slow

DENY_UNSHARE = [sys.executable, ROOT / "tests/support/deny_unshare.py"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PATH = f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def config(program, tmp_path):
    """Of a fresh copy, in an empty environment."""
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    shutil.copytree(ROOT / "compose", tmp_path / "compose")

    def read(*flags):
        argv = [program("docker-compose"), *flags, "config", "--format", "json"]
        done = subprocess.run(argv, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return read


def instruction(name):
    return json.loads(re.search(rf"^{name} .*?(\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


def start(host, config, name, *more, under=(), places=None):
    """Paths in the container become those that are mounted there."""
    service = config["services"][name]
    places = {volume["target"]: volume["source"] for volume in service.get("volumes", [])} | (places or {})
    places |= {secret["target"]: config["secrets"][secret["source"]]["file"] for secret in service.get("secrets", [])}

    def local(text):
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text, count=1)

    init, dashes, *argv = [*(service["entrypoint"] or instruction("ENTRYPOINT")), *(service["command"] or [])]
    assert (init, dashes) == ("tini", "--")
    env = {key: value and local(value) for key, value in service.get("environment", {}).items()}
    return host.start(*under, *map(local, argv), *more, PATH=PATH, KOGEN_CI_TOKEN=None, **env)


def wait_until_healthy(process, check):
    until(lambda: process.popen.poll() is not None or subprocess.run(check, capture_output=True).returncode == 0)
    assert process.popen.poll() is None, process.output


def test_plain_up_is_only_the_fake_and_all_is_published_on_loopback(config):
    assert list(config()["services"]) == ["fake"]
    services = config("--profile", "*")["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & set(services["worker"])  # Either would keep it from being scaled.
    assert "seccomp=unconfined" in services["worker"]["security_opt"]
    assert [secret["source"] for secret in services["worker"]["secrets"]] == ["database-password"]


def test_the_fake_reloads_its_script_and_a_kogen_beside_it_logs_in(host, config):
    need_own_network()
    read = config("-f", "compose.yaml", "-f", "compose/beside.yaml")
    fake = start(host, read, "fake", under=DENY_UNSHARE)
    wait_until_healthy(fake, instruction("HEALTHCHECK"))
    beside = read["services"]["kogen"]

    def reply():
        return call(beside["environment"]["KOGEN_PROVIDER_URL"], {"model": "m", "input": "Hi"}).body

    assert b"Hello from the fake" in reply()
    (host.folder / "compose/script/script.json").write_text('[{"reply": {"text": "Edited."}}]')
    until(lambda: b"Edited." in reply())

    assert (beside["network_mode"], beside["depends_on"]["fake"]["condition"]) == ("service:fake", "service_healthy")
    stubs = Path(beside["volumes"][0]["source"]).parent
    env = beside["environment"] | {"HOME": str(host.folder), "PATH": f"{stubs}{os.pathsep}{PATH}"}
    login = host.start("kogen-control", "provider", "login", "chatgpt", **env)
    assert (login.wait(), "signed in" in login.output) == (0, True), login.output


@pytest.mark.parametrize(
    ("case", "status"), [(shell_case(), 0), (shell_case("false"), 1), (shell_case(needs=["confinement"]), 1)]
)
def test_run_writes_reports_and_exits_with_the_verdict(host, config, case, status):
    implementation(host.folder / "compose/implementation")
    suite, places = write_suite(host.folder / "suite", {"one": case}), {"/var/tmp/worlds": f"{host.folder}/worlds"}
    run = start(host, config("--profile", "run"), "run", "--suite", suite, under=DENY_UNSHARE, places=places)
    assert run.wait() == status, run.output
    assert {"junit.xml", "report.html", "results.jsonl"} < set(os.listdir(host.folder / "compose/reports"))


def test_the_ci_profile_judges_a_submission(host, config):
    need_own_network()
    (host.folder / "compose/secrets/ci-token").write_text(f"{OPERATOR}\n")
    (host.folder / "compose/secrets/database-password").write_text(f"{PASSWORD}\n")
    read = config("--profile", "ci")
    given = read["services"]["postgres"]["environment"]
    assert given["POSTGRES_PASSWORD_FILE"] == read["services"]["postgres"]["secrets"][0]["target"]
    port, _ = host.enter_context(postgres(given["POSTGRES_USER"], PASSWORD, given["POSTGRES_DB"]))

    places = {"@postgres/": f"@127.0.0.1:{port}/"}
    service, *workers = (start(host, read, name, places=places) for name in ("service", "worker", "worker"))
    wait_until_healthy(service, read["services"]["service"]["healthcheck"]["test"][1:])
    assert [worker.event("working")["confined"] for worker in workers] == [True, True]
    host.url = f"http://127.0.0.1:{read['services']['service']['ports'][0]['target']}"
    assert host.submit({"one": shell_case()}).ended(0).statuses == {"one": "pass"}
