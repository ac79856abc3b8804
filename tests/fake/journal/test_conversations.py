import json

from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_fake import Session, parse_script

USER = {"role": "user", "content": "go"}
SAID = {"role": "assistant", "content": "ok"}
RULES = {"role": "developer", "content": "rules"}


def test_turns(send):
    session = Session()
    inputs = [[RULES, USER], [RULES, USER, SAID], [RULES, USER, SAID], [RULES, USER, SAID, USER], [SAID, USER]]
    records = [send(session, items) for items in inputs]
    assert [(record["turn"], record["fresh"]) for record in records] == [
        (1, True),
        (2, False),
        (2, False),
        (3, False),
        (None, False),
    ]
    assert send(session, [SAID, USER, SAID])["turn"] == 1


def test_items_are_compared_as_json_values_and_within_a_role(send):
    session = Session()
    send(session, [USER])
    assert send(session, [{"content": "go", "role": "user"}, SAID])["turn"] == 2
    assert send(session, [USER, SAID], instructions="You are Kogen's builder.")["turn"] is None


def test_parallel_conversations_keep_apart(send):
    session = Session()
    other = {"role": "user", "content": "stop"}
    records = [send(session, items) for items in ([USER], [other], [other, SAID], [USER, SAID])]
    assert [record["conversation"] for record in records] == [0, 1, 1, 0]


def test_a_thread_id_names_the_conversation(send):
    session = Session()
    records = [send(session, [USER], {"Thread-Id": thread}) for thread in "aba"]
    assert [record["conversation"] for record in records] == [0, 1, 0]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([USER, SAID, RULES]), max_size=4), max_size=10))
def test_the_index_agrees_with_the_rule_as_published(inputs):
    session, turns = Session(), []
    for items in inputs:
        before = [turn for earlier, turn in turns if len(earlier) < len(items) and items[: len(earlier)] == earlier]
        fresh = [item for item in items if item != RULES] == [USER]
        turns.append((items, 1 if fresh else (before[-1] or 0) + 1 if before else None))
        assert session.receive("/", b"", json.dumps({"input": items}).encode())[0].turn == turns[-1][1]


def test_previous_response_id_carries_the_history_role_and_turn(send):
    session = Session()
    expect = {"role": "builder", "turn": 3, "last_user_contains": "go", "input_contains": ["said first", "out 1"]}
    session.load(parse_script([{"reply": {"text": "said first"}}, {}, {"expect": expect}]))
    send(session, [{"role": "developer", "content": "You are Kogen's builder."}, USER])
    for number in (1, 2):
        output = {"type": "function_call_output", "output": f"out {number}"}
        record = send(session, [output], previous_response_id=f"resp_{number}")
    assert (record["step"], record["conversation"], record["cache"]["break"]) == ("s3", 0, None)


def test_a_response_that_was_not_stored_cannot_be_continued(send):
    session = Session()
    session.load(parse_script([{"repeat": "always"}]))
    send(session, store=False)
    record = send(session, previous_response_id="resp_1")
    assert (record["status"], record["mismatch"]["conditions"][0]["condition"]) == (400, "previous_response_id")
