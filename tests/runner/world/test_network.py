import socket
import subprocess
import sys

import pytest

from trials import run_cases

HOLD_LOGIN_PORT = "import socket, time; s = socket.create_server(('127.0.0.1', 1455)); time.sleep(0.2)"


@pytest.mark.parametrize("network", ["isolated", "host"])
def test_login_cases_never_meet_on_their_port(tmp_path, network):
    step = {"run": ["{python}", "-c", HOLD_LOGIN_PORT], "expect": {"exit": 0}}
    case = {"fixture": "none", "needs": ["login"], "serial": True, "rows": [{}] * 4, "steps": [step]}
    run = run_cases(tmp_path, {"case": case}, "--network", network, "--jobs", "2")
    assert run.cases["case"]["instances"]["passed"] == 4, run.said("case")


def test_a_case_reaches_the_hosts_loopback_only_on_request(tmp_path):
    probe = "from kogen_runner.world.network import isolate; raise SystemExit(not isolate())"
    if subprocess.run([sys.executable, "-c", probe]).returncode:
        pytest.skip("this host makes no network namespaces")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        case = {"fixture": "none", "steps": [{"run": ["{python}", "-c", connect], "expect": {"exit": 0}}]}
        assert run_cases(tmp_path, {"case": case}).cases["case"]["status"] == "fail"
        assert run_cases(tmp_path, {"case": case}, "--network", "host").cases["case"]["status"] == "pass"
