import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_fake import InvalidInput, Session, parse_script

BODY = {
    "model": "luna",
    "instructions": "You are Kogen's requirement auditor.",
    "reasoning": {"effort": "max"},
    "tools": [{"name": "write"}],
    "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "read"}]},
    "input": [
        {"type": "additional_tools", "role": "developer", "tools": [{"name": "read"}]},
        {"role": "developer", "content": "house rules"},
        {"role": "user", "content": "first question"},
        {"type": "function_call_output", "call_id": "a", "output": "old output"},
        {"role": "user", "content": [{"type": "input_text", "text": "second question"}]},
        {"type": "function_call_output", "call_id": "b", "output": {"exit": 0}},
    ],
}


def session_with(*steps):
    session = Session()
    session.load(parse_script(list(steps)))
    return session


@pytest.mark.parametrize(
    ("condition", "holds", "fails"),
    [
        ("role", "requirement_auditor", "test_auditor"),
        ("role", "auditor", "unknown"),
        ("model", "luna", "sol"),
        ("effort", "max", "low"),
        ("tools", ["write", "read"], ["read"]),
        ("callable_tools", ["read"], []),
        ("fresh", False, True),
        ("turn", None, 1),
        ("last_item_type", "function_call_output", "message"),
        ("input_contains", ["first", "old output"], ["first", "auditor"]),
        ("input_not_contains", "auditor", ["auditor", "second"]),
        ("system_prompt_contains", ["auditor", "house rules"], "first"),
        ("instructions_contains", "auditor", "house rules"),
        ("last_output_contains", '"exit": 0', "old output"),
        ("last_user_contains", "second", "first"),
        ("headers", {"X-Trace": "~ab.", "cookie": "$absent"}, {"x-trace": "ab"}),
        ("body", {"input": {"$len": 6}, "store": "$absent"}, {"store": False}),
    ],
)
def test_each_condition_holds_and_fails(send, condition, holds, fails):
    assert send(session_with({"expect": {condition: holds}}), headers={"X-Trace": "abc"}, **BODY)["step"] == "s1"
    record = send(session_with({"expect": {condition: fails}}), headers={"X-Trace": "abc"}, **BODY)
    assert record["step"] is None
    assert [miss["condition"].partition(".")[0] for miss in record["mismatch"]["conditions"]] == [condition]


def test_repeat_optional_and_remaining(send):
    session = session_with({"repeat": 2}, {"optional": True}, {"id": "last"}, {"repeat": "always"}, {"repeat": -1})
    assert (send(session)["step"], session.remaining()) == ("s1", ["s1", "last"])
    assert [send(session)["step"] for _ in range(5)] == ["s1", "s2", "last", "s4", "s4"]
    assert session.remaining() == []


def test_after_waits_for_another_step(send):
    session = session_with({"id": "b", "expect": {"after": "a"}}, {"id": "a"})
    assert [send(session)["step"] for _ in range(2)] == ["a", "b"]


def test_default_ids_go_on_counting_when_appended():
    session = session_with({}, {})
    session.append(parse_script([{}, {"id": "named"}, {}]))
    assert session.remaining() == ["s1", "s2", "s3", "named", "s5"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"expect": {"role": "bulder"}}, 'did you mean "builder"'),
        ({"expect": {"after": "frist"}}, 'did you mean "first"'),
        ({"side_effect_sh": "true"}, "no side effects"),
    ],
)
def test_a_step_that_could_never_work_is_refused_and_changes_nothing(step, message):
    session = session_with({"id": "first"})
    for change in (session.load, session.append):
        with pytest.raises(InvalidInput, match=message):
            change(parse_script([{"id": "first"}, step]))
    assert session.remaining() == ["first"]


def test_the_nearest_step_is_one_of_the_same_role(send):
    session = session_with(
        {"id": "plan", "expect": {"role": "planner"}},
        {"id": "audit", "expect": {"role": "auditor", "model": "sol", "last_output_contains": "exit 1"}},
    )
    assert send(session, **BODY)["mismatch"] == {
        "nearest": "audit",
        "conditions": [
            {"condition": "model", "expected": "sol", "observed": "luna"},
            {"condition": "last_output_contains", "expected": "exit 1", "observed": '{"exit": 0}'},
        ],
    }


def test_a_used_up_step_lets_go_of_its_reply(send):
    session = session_with({"repeat": 2, "pad_events": 100})
    [entry] = session.script.entries
    assert [(send(session)["step"], len(entry.replies)) for _ in range(2)] == [("s1", 1), ("s1", 0)]


def test_a_used_up_step_is_named(send):
    session = session_with({})
    send(session)
    assert send(session)["mismatch"]["conditions"][0]["observed"] == "already used up"


def test_a_long_observation_is_shortened(send):
    record = send(session_with({"expect": {"input_contains": "absent"}}), "start " + "word " * 9000 + "end")
    observed = record["mismatch"]["conditions"][0]["observed"]
    assert observed.startswith("start") and observed.endswith("end") and len(observed) < 700


ROLES = st.sampled_from([None, "a", "b"])


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(ROLES, st.sampled_from([None, 1, 2])), max_size=8), st.lists(ROLES, max_size=10))
def test_the_earliest_accepting_step_answers(expects, roles):
    session = Session(role_markers={"a": "role a", "b": "role b"})
    session.load(parse_script([{"expect": {"role": role, "turn": turn}} for role, turn in expects]))
    left = {f"s{position}": expect for position, expect in enumerate(expects, 1)}
    for role in roles:
        record, _ = session.receive("/", b"", b'{"instructions": "role %s", "input": "x"}' % str(role).encode())
        expected = next((name for name, (r, turn) in left.items() if r in (None, role) and turn != 2), None)
        assert record.step == expected
        left.pop(expected, None)
