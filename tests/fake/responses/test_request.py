import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_fake import Session, input_items, item_texts, parse_script, system_prompt
from kogen_fake.journal import views
from kogen_fake.responses.request import callable_tool_names

BUILDER, SHAPER = "You are Kogen's builder.", "You are Kogen Intent shaper."


def test_items_texts_and_the_system_prompt():
    items = [
        {"role": "system", "content": "rules"},
        {"role": "user", "content": [{"text": "a"}, {"type": "input_image"}, {"text": "b"}]},
        {"type": "function_call", "arguments": "{}"},
        {"type": "function_call_output", "output": [1, "é"]},
    ]
    body = {"instructions": "top", "input": [{"type": "additional_tools", "role": "developer"}, *items]}
    assert input_items(body) == items
    assert item_texts(items) == 'rules\na\nb\n{}\n[1, "é"]'
    assert system_prompt(body) == "top\nrules"
    assert item_texts(input_items({"input": "plain"})) == "plain"


@pytest.mark.parametrize(
    ("instructions", "item", "role"),
    [
        (f"{BUILDER} {SHAPER}", {}, "shaper"),
        (BUILDER, {"role": "developer", "content": SHAPER}, "builder"),
        ("", {"role": "system", "content": SHAPER}, "shaper"),
        ("", {"role": "user", "content": SHAPER}, "unknown"),
    ],
)
def test_the_role_comes_from_the_system_prompt(send, instructions, item, role):
    assert send(Session(), [item], instructions=instructions)["role"] == role


@pytest.mark.parametrize(
    ("choice", "names"),
    [
        ("none", []),
        ("auto", None),
        ({"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "a"}]}, ["a"]),
        ({"type": "allowed_tools", "mode": "auto", "tools": []}, None),
        ({"type": "allowed_tools", "mode": "other", "tools": [{"type": "function", "name": "a"}]}, None),
        ({"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "a"}, {"name": "b"}]}, None),
    ],
)
def test_callable_tools(choice, names):
    assert callable_tool_names({"tool_choice": choice}) == names


KEYS = ["input", "type", "role", "content", "text", "output", "tools", "name", "call_id", "model", "instructions"]
KEYS += ["tool_choice", "mode", "reasoning", "previous_response_id", "prompt_cache_key", "stream"]
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "user", "developer", "additional_tools", "function_call_output", "resp_1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=10,
)
BODIES = VALUES | st.dictionaries(st.sampled_from(KEYS), VALUES) | st.fixed_dictionaries({"input": st.lists(VALUES)})
TEXTS = ["model", "effort", "last_item_type", "input_contains", "last_output_contains", "system_prompt_contains"]
EVERYTHING = {"tools": ["x"], "callable_tools": ["x"], "body": {"x": 1}, **dict.fromkeys(TEXTS, "x")}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(BODIES, min_size=2, max_size=3))
def test_any_json_is_journalled_and_can_be_shown(bodies):
    session = Session()
    session.load(parse_script([{"expect": EVERYTHING}, {}]))
    records = [session.receive("/", b"thread-id:t", json.dumps(body).encode())[0] for body in bodies]
    assert [record["body"] for record in session.requests()] == bodies
    assert [views.detail(session, record)["body"] for record in records] == bodies
