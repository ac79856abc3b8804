import pytest

from kogen_control.custody import process, sandbox


def test_a_confined_command_writes_its_workspace_but_not_the_checkout_around_it(tmp_path, monkeypatch):
    if reason := sandbox.unavailable():
        pytest.skip(reason)
    checkout, workspace, secret = tmp_path / "checkout", tmp_path / "checkout/work", tmp_path / "auth.json"
    workspace.mkdir(parents=True)
    secret.write_text("hidden words")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KOGEN_AUTH_PATH", str(secret))
    confine = sandbox.Sandbox(str(workspace), [str(checkout)], [str(workspace)]).enter
    script = "touch made; touch ../stray; cat ../../auth.json"
    result = process.run(["sh", "-c", script], str(workspace), {}, str(tmp_path / "log"), confine=confine)
    process.release()
    assert (workspace / "made").exists()
    assert not (checkout / "stray").exists()
    assert result.exit_status != 0
    assert "hidden words" not in result.output()
