"""What a submitted case can reach and use up. All that it tries for is a file or a server of the test's own."""

import os
import sys

import pytest

from hosting import OPERATOR, implementation, shell_case
from trials import COMMAND, ROOT, check, write_suite

pytestmark = pytest.mark.slow


def test_a_case_sees_nothing_of_the_worker(host):
    (private := host.folder / "private").write_text("private")
    (shown := host.folder / "shown").mkdir(0o777)
    shown.chmod(0o777)
    (shown / "runtime").write_text("here")
    host.serve("--expose", shown, WORKER_SECRET="hush-hush")
    connect = f"import socket; socket.create_connection(('127.0.0.1', {host.url.rpartition(':')[2]}))"
    absent = {"files": {str(private): {"exists": False}}}
    cases = {
        "file": shell_case(f"! cat {private}"),
        "file-through-the-runner": {"fixture": "none", "steps": [check(**absent)]},
        "database": shell_case(f"! ls {host.folder}/data"),
        "environment": shell_case(f"! cat /proc/*/environ | grep -a -e hush-hus[h] -e {OPERATOR}"),
        "processes": shell_case("! cat /proc/*/cmdline | grep -a -e --log-forma[t]"),
        "network": shell_case(f'{sys.executable} -c "{connect}" 2>&1 | grep ConnectionRefusedError'),
        "exposed": shell_case(f"grep here {shown}/runtime && ! touch {shown}/new"),
        "privilege": shell_case('[ "$(id -u)" != 0 ] && grep "CapEff:.0000000000000000" /proc/self/status'),
        "leaves-a-file": shell_case("echo x > /tmp/left-by-a-run"),
    }
    assert set(host.submit(cases).ended(0).statuses) == set(cases)
    host.submit({"finds-none": shell_case("! ls /tmp/left-by-a-run")}).ended(0)
    assert not os.path.exists("/tmp/left-by-a-run")


def test_a_worker_without_privilege_confines_too(host):
    """A sandbox has no privilege, whoever runs the tests, so a whole service is run within one."""
    host.serve()
    inner = write_suite(host.folder / "inner", {"hidden": shell_case("! ls /kogen/worlds/outer")})
    script = f"""
        export KOGEN_CI_TOKEN=inner
        {COMMAND} serve --data $HOME/data > $HOME/log &
        until grep -q confined=true $HOME/log; do kill -0 $! || exit 1; sleep 0.1; done
        {COMMAND} submit --url http://127.0.0.1:8780 --kogen /kogen/implementation/kogen --suite /kogen/implementation
    """
    implementation(inner)
    host.submit({"outer": shell_case(script)}, kogen=inner).ended(0)


def test_memory_disk_and_processes_are_limited_and_only_the_guilty_case_errs(host):
    host.serve("--memory-mib", 500, "--disk-mib", 32, "--processes", 100, "--jobs", 1)
    many = 'trap "kill \\$pids; wait" EXIT; for i in $(seq 150); do sleep 60 & pids="$pids $!"; done; exit 0'
    cases = {
        "disk": shell_case("! head -c 40000000 /dev/zero > $HOME/big; full=$?; rm $HOME/big; exit $full"),
        "memory": shell_case(f"{sys.executable} -c 'import time; x = b\"x\" * (600 << 20); time.sleep(600)'"),
        "plain": shell_case(),
        "processes": shell_case(f"! sh -c '{many}'"),
    }
    sent = host.submit(cases).ended(1)
    assert sent.statuses == {"disk": "pass", "memory": "error", "plain": "pass", "processes": "pass"}
    assert "limit of 500 MiB of memory" in sent.cases["memory"]["failures"][0]["harness_error"]


def test_time_is_limited(host):
    host.serve("--case-timeout", 2)
    sent = host.submit({"slow": shell_case("sleep 600")})
    assert sent.process.wait() in (1, 2)  # On a busy host, the plan is the first to meet so short a limit.
    assert "no result within the worker's limit of 2 s" in sent.process.output


def test_a_host_that_cannot_confine_needs_to_be_told(host):
    denied = [sys.executable, ROOT / "tests/support/deny_unshare.py", COMMAND, "serve", "--port", 0, "--data", "data"]
    refused = host.start(*denied)
    assert refused.wait() == 2
    assert "cannot confine submitted code" in refused.output
    host.url = host.start(*denied, "--unconfined", "--log-format", "json").event("listening")["url"]
    cases = {"passes": shell_case('[ -z "$KOGEN_CI_TOKEN" ]'), "fails": shell_case("false")}
    assert host.submit(cases).ended(1).statuses == {"passes": "pass", "fails": "fail"}


def test_the_database_may_not_lie_in_an_exposed_folder(host):
    refused = host.start(COMMAND, "serve", "--port", 0, "--data", "data", "--expose", host.folder)
    assert refused.wait() == 2
    assert "submitted code can read" in refused.output
