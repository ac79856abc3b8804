import json
import re
import socket
import ssl
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from click.testing import CliRunner

from kogen_fake.cli import command

KEY = "sk-proj-0123456789abcdefghijklmnop"


def post(url, body, **headers):
    try:
        return json.load(urlopen(Request(url, json.dumps(body).encode(), headers), timeout=30))
    except HTTPError as error:
        return json.load(error)


def test_serving_logging_reloading_and_stopping(launch, tmp_path):
    script = tmp_path / "script.jsonl"
    script.write_text(
        '{"id": "one", "expect": {"input_contains": "hello"}, "side_effect_sh": "echo ran | tee ran; exit 4"}'
    )
    process, first_line = launch("--script", script)
    url = re.search(r"listening url=(\S+)", first_line)[1]

    post(f"{url}/v1/responses", {"input": f"\x1b[2J\nforged {KEY}"})
    line = process.stdout.readline()
    assert " unmatched " in line and "nearest=one" in line and r"\x1b[2J\nforged sk-***" in line

    assert post(f"{url}/v1/responses", {"input": "hello"})["status"] == "completed"
    assert "step=one status=200" in process.stdout.readline()
    assert (tmp_path / "ran").exists()
    [effect] = json.load(urlopen(f"{url}/_fake/side-effects"))
    assert (effect["exit"], effect["output"]) == (4, "ran\n")

    script.write_text('{"id": "two"}')
    assert "script_reloaded" in process.stdout.readline()
    script.write_text('{"idd": "three"}')
    assert "script_refused" in process.stdout.readline()
    items = [{"role": "user", "content": "hello"}, {"role": "assistant", "content": "ok"}]
    post(f"{url}/v1/responses", {"input": items, "instructions": "new"})
    assert re.search("turn=2 step=two .* cache_break=instructions@0", process.stdout.readline())

    process.terminate()
    assert (process.wait(30), process.stderr.read()) == (0, "")


def test_json_logs_settings_roles_and_tls(launch, tmp_path):
    assert CliRunner().invoke(command, ["certs", "--dir", str(tmp_path / "certs")]).exit_code == 0
    flags = ["--log-format", "json", "--tls", "--set", 'models=["x"]', "--role", "critic=You judge."]
    process, first_line = launch(*flags, env={"KOGEN_FAKE_TOKEN": "from-the-environment"})
    assert "from-the-environment" not in first_line
    url, context = json.loads(first_line)["url"], ssl.create_default_context(cafile=tmp_path / "certs/ca.pem")
    assert json.load(urlopen(f"{url}/v1/models", context=context))["data"][0]["id"] == "x"
    with pytest.raises(HTTPError, match="401"):
        urlopen(f"{url}/_fake/requests", context=context)
    with pytest.raises(HTTPError, match="400"):
        urlopen(f"{url}/v1/responses", b'{"instructions": "You judge."}', context=context)
    assert json.loads(process.stdout.readline())["event"] == "models"
    assert json.loads(process.stdout.readline())["role"] == "critic"


def test_a_setting_that_is_text_needs_no_quotes(launch):
    url = re.search(r"url=(\S+)", launch("--set", "subject=1234", "--set", "expires_in=5")[1])[1]
    config = json.load(urlopen(f"{url}/_fake/config"))
    assert (config["subject"], config["expires_in"]) == ("1234", 5)


def test_a_request_that_leaves_no_record_is_logged_without_its_session_id(launch):
    process, first_line = launch()
    url = re.search(r"url=(\S+)", first_line)[1]
    post(f"{url}/s/0123456789/v1/responses", {})
    assert process.stdout.readline().endswith(" session_not_found method=POST path=/v1/responses status=404\n")
    with pytest.raises(HTTPError, match="426"):
        urlopen(Request(f"{url}/v1/responses", headers={"Upgrade": "websocket"}))
    assert " websocket_refused " in process.stdout.readline()


def test_off_loopback_a_token_is_made_and_printed(launch, offline):
    listening = json.loads(launch("--host", "0.0.0.0", "--log-format", "json")[1])
    reset = f"{listening['url']}/_fake/reset"
    assert "error" in post(reset, {})
    assert post(reset, {}, Authorization=f"Bearer {listening['token']}") == {"ok": True}


def test_a_log_that_nobody_reads_does_not_stall_the_server(launch, tmp_path):
    (tmp_path / "script.json").write_text(json.dumps({"expect": {"input_contains": [str(n) * 500 for n in range(9)]}}))
    url = re.search(r"url=(\S+)", launch("--script", "script.json")[1])[1]
    replies = [post(f"{url}/responses", {"input": "word " * 200}) for _ in range(60)]
    assert {reply["error"]["message"] for reply in replies} == {"scripted_mismatch"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--script", "absent.json"], "absent.json: No such file"),
        (["--set", "subjet=x"], 'did you mean "subject"'),
        (["--set", "subject"], "NAME=VALUE"),
        (["--time-scale", "nan"], "finite"),
        (["--public-url", "fake:8765"], "http://"),
        (["--proxy"], "kogen-fake certs"),
        (["certs", "--name", "*"], "not a host name"),
    ],
)
def test_a_bad_call_gets_one_message(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(command, arguments)
    assert result.exit_code == 2
    assert message in result.output


def test_a_port_in_use_is_named(launch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process, _ = launch("--port", str(taken.getsockname()[1]))
        assert process.wait(30) == 1
    assert re.fullmatch(r"Error: cannot listen on 127.0.0.1:\d+: Address already in use.*\n", process.stderr.read())
