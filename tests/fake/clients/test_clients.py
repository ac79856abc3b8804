"""Clients that others wrote, against the fake with its default settings."""

import json
import os
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
CODEX = Path(__file__).resolve().parents[3] / ".tools/node/node_modules/.bin/codex"
HELLO = "Hello, wörld ✓ and enough further words to need more than one delta."
REPLIES = [
    ({"last_output_contains": ["sunny", "Oslo"]}, {"text": "It is sunny."}),
    ({"last_user_contains": "Say hello"}, {"text": HELLO}),
    ({"last_user_contains": "Give JSON"}, {"text": '{"degrees": 21}'}),
    (
        {"last_user_contains": "weather", "turn": 1},
        {"reasoning": "I should look.", "calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]},
    ),
    (
        {"last_user_contains": "Every kind"},
        {"reasoning": "Hm.", "text": "No:", "refusal": "I cannot.", "calls": [{"name": "patch", "input": "+a"}]},
    ),
]
SCRIPT = [{"repeat": "always", "expect": expect, "reply": reply} for expect, reply in REPLIES]


def test_openai_for_python_under_strict_validation(kogen_fake, run_client):
    kogen_fake.load(SCRIPT)
    assert run_client(PROGRAMS / "openai_strict.py", kogen_fake.base_url) == {
        "texts": [HELLO] * 3,
        "round_trips": ["It is sunny."] * 4,
        "degrees": 21,
        "kinds": ["reasoning", "message", "custom_tool_call"],
        "models": ["fake-model"],
    }


@pytest.mark.parametrize("program", ["openai_agents.py", "openai_node.mjs", "ai_sdk.mjs"])
def test_a_text_turn_and_a_tool_round_trip(kogen_fake, run_client, program):
    kogen_fake.load(SCRIPT)
    result = run_client(PROGRAMS / program, kogen_fake.base_url)
    assert result == {"texts": [HELLO] * 2, "round_trips": ["It is sunny."] * 2}
    assert [record["cache"]["break"] for record in kogen_fake.requests() if record["turn"] == 2] == [None, None]


@pytest.mark.parametrize("program", ["authlib_flows.py", "openid_client.mjs"])
def test_pkce_refresh_revocation_and_the_device_flow(kogen_fake, run_client, program):
    assert run_client(PROGRAMS / program, f"{kogen_fake.url}/oidc") == {
        "subject": "user-kogen-test",
        "email": "test@kogen.invalid",
        "rotated_out": "invalid_grant",
        "revoked": "invalid_grant",
        "device": "bearer",
    }


@pytest.mark.parametrize("websockets", ["false", "true"])
def test_the_codex_cli(kogen_fake, offline, tmp_path, websockets):
    offline(CODEX.exists(), "the Codex CLI is missing: run scripts/install-clients")
    command = {"name": "exec_command", "arguments": {"cmd": "echo $((6 * 7)) | tee answer.txt"}}
    kogen_fake.load(
        [
            {"expect": {"last_user_contains": "Work it out"}, "reply": {"reasoning": "Run it.", "calls": [command]}},
            {"expect": {"last_output_contains": "42"}, "reply": {"text": HELLO}},
        ]
    )
    (home := tmp_path / "home").mkdir()
    (home / "config.toml").write_text(
        f"""
        model = "fake-model"
        model_provider = "fake"
        approval_policy = "never"
        sandbox_mode = "danger-full-access"
        check_for_update_on_startup = false
        analytics.enabled = false
        features = {{ plugins = false, apps = false, daemon_auto_start = false }}
        [model_providers.fake]
        name = "fake"
        base_url = "{kogen_fake.base_url}"
        env_key = "FAKE_KEY"
        supports_websockets = {websockets}
        """
    )
    done = subprocess.run(
        [CODEX, "exec", "--json", "--skip-git-repo-check", "Work it out"],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(home), "CODEX_HOME": str(home), "FAKE_KEY": "anything"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert HELLO in [json.loads(line).get("item", {}).get("text") for line in done.stdout.splitlines()]
    assert (tmp_path / "answer.txt").read_text() == "42\n"
    assert kogen_fake.remaining() == []
    assert kogen_fake.requests()[1]["cache"]["kept_ratio"] == 1
