"""The fake's manual names every key and route, and its examples run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import aiohttp
import pytest

from kogen_fake import Session, Settings, Step
from kogen_fake.http.inspection import _ROUTES
from kogen_fake.oauth.realms import ROUTES
from kogen_fake.script import steps
from kogen_fake.script.files import decode_script

DOCS = Path(__file__).resolve().parents[2] / "docs"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / "fake.md").read_text(), re.DOTALL)


def test_the_reference_is_complete():
    structs = [Step, Settings, steps.Expect, steps.Reply, steps.Call, steps.Reasoning, steps.HttpReply, steps.Fragments]
    names = [name for struct in structs for name in struct.__struct_fields__] + list(get_args(steps.Fault))
    names += [path for _, path in ROUTES] + [f"{method} /{name}" for method, name in _ROUTES if "*" not in name]
    reference = (DOCS / "fake-reference.md").read_text()
    assert [name for name in names if f"`{name}`" not in reference] == []


def test_scripts_and_settings_are_valid():
    assert [len(decode_script(block.encode(), "docs")) for block in blocks("jsonl")] == [2, 6]
    settings = re.findall(r"`(\{.*\})`", (DOCS / "fake-auth.md").read_text())
    assert settings
    for text in settings:
        Session().configure(json.loads(text))


async def test_the_broken_streams(serve):
    fake = await serve(map(json.loads, blocks("jsonl")[1].splitlines()), time_scale=0)
    assert (await fake.ask()).headers["Retry-After"] == "2"
    with pytest.raises(aiohttp.ClientPayloadError):
        await fake.ask()
    async with fake.http.post(f"{fake.server.url}/responses", json={"stream": True}) as stalled:
        await stalled.content.readuntil(b"event: response.output_item.done")
        assert fake.session.journal.get(2).outcome == "stall"
    texts = [(await fake.ask()).events[-1]["response"]["output"][0]["content"][0]["text"] for _ in range(3)]
    assert texts == ["Søren", "In pieces.", "Slowly, a few characters at a time."]


def test_the_python_examples(kogen_fake, capsys):
    names = {}
    exec("\n".join(blocks("python")), names)
    names["test_a_greeting"](kogen_fake)
    assert capsys.readouterr().out.startswith("http://127.0.0.1:")


def test_the_first_commands(offline, tmp_path):
    if not shutil.which("curl"):
        pytest.skip("needs curl")
    (tmp_path / "script.jsonl").write_text(blocks("jsonl")[0])
    environment = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    command = ["sh", "-c", f"{blocks('sh')[0]} kill $!"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=90)
    assert '"name":"weather"' in done.stdout
