import json
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_fake import InvalidInput, Session, Step, parse_script
from kogen_fake.responses.render import render
from kogen_fake.responses.template import blanks
from kogen_fake.script.conditions import CONDITIONS
from kogen_fake.script.steps import Expect, Reply

PUBLISHED = Path(__file__).resolve().parents[4] / "shared/published-suite/cases"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"replay": {}}, 'script[0]: unknown key "replay"; did you mean "reply"?'),
        ({"expect": {"input_contain": "x"}}, 'did you mean "input_contains"?'),
        ({"fault": "stal"}, 'did you mean "stall"?'),
        ({"repeat": 0}, "script[0].repeat"),
        ({"repeat": "2"}, "script[0].repeat: expected a whole number"),
        ({"first_byte_ms": -1}, "script[0].first_byte_ms"),
        ({"expect": {"body": {"a": {"$lenn": 1}}}}, "$len"),
        ({"reply": {"text": "a", "sse": []}}, "stand alone"),
        ({"reply": {"http": {}}, "fault": "incomplete"}, "cannot change"),
        ({"reply": {"sse": [{"raw_b64": "!"}]}}, "script[0].reply.sse[0]"),
        ({"reply": {"headers": {"x": "a\r\nb: c"}}}, "not a valid HTTP header"),
        ({"reply": {"http": {"headers": {"Content-Length": 3}}}}, "drop_after_bytes"),
        ({"reply": {"calls": [{"name": "a", "input": "", "arguments": {}}]}}, "custom tool"),
        ({"reply": {"text": "\ud800"}}, "not plain JSON"),
    ],
)
def test_a_bad_step_is_refused_with_its_place(step, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        parse_script([step])


def test_every_expect_key_is_checked():
    assert set(Expect.__struct_fields__) == {*CONDITIONS, "after"}


def test_a_json_schema_can_be_made():
    assert "drop_after_events" in msgspec.json.schema(Step)["$defs"]["Step"]["properties"]


def test_reading_a_script_loads_no_server_and_no_cryptography():
    program = "import sys, kogen_fake; kogen_fake.parse_script([{}]); kogen_fake.Session(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "kogen_fake.script.steps" in loaded
    assert not {"aiohttp", "jwt", "cryptography"} & set(loaded)


@pytest.mark.skipif(not PUBLISHED.exists(), reason="the published suite is not here")
def test_published_steps_load_and_render():
    steps = []
    for path in PUBLISHED.rglob("*.json"):
        data = json.loads(path.read_text())
        script = data if isinstance(data, list) else data.get("script")
        if isinstance(script, list):
            steps += [step for step in script if "include" not in step and "row." not in json.dumps(step)]
    parsed = parse_script(steps)
    Session(side_effects=print).load(parsed)
    assert len(parsed) > 500
    assert all(render(step, form).frames for step in parsed for form in ("minimal", "full", "json"))


WORDS = [
    "type",
    "message",
    "function_call",
    "reasoning",
    "content",
    "text",
    "output_text",
    "summary",
    "arguments",
    "raw",
]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 300) | st.sampled_from([*WORDS, "%s", "stall", "error_event", "crlf"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.sampled_from(Step.__struct_fields__), VALUES, max_size=1),
    st.dictionaries(st.sampled_from([*Reply.__struct_fields__, *["items", "sse"] * 4]), VALUES, max_size=1),
)
def test_a_step_that_loads_can_be_sent(keys, reply):
    try:
        [step] = parse_script([{"reply": reply, **keys}])
    except InvalidInput as error:
        assert error.place.startswith("script[0]")
        return
    for form in ("minimal", "full", "json"):
        assert all(isinstance(frame, bytes) for frame in render(step, form).filled(blanks(1, 1, b'"m"', 0)))
