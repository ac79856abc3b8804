import pytest

from kogen_fake import Session, parse_script

USER = {"role": "user", "content": "do it at 09:41"}
CALL = {"type": "function_call", "call_id": "c1", "name": "shell", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "é long output"}
SAID = {"role": "assistant", "content": "done"}
TOOLS = [{"name": "a", "parameters": {"x": 1, "y": 2}}, {"name": "b"}]
FIELDS = {"model": "m", "instructions": "be brief", "tools": TOOLS}


def third_turn(send, items=(USER, CALL, OUTPUT), **changes):
    session = Session()
    assert send(session, [USER], **FIELDS)["cache"] is None
    send(session, [USER, CALL, OUTPUT], **FIELDS)
    record = send(session, [*items, SAID, USER], **FIELDS | changes)
    assert session.journal.get(2).prefix_intact == (record["cache"]["break"] is None)
    assert record["cache"]["previous"] == 1
    return record["cache"]


def test_an_appended_turn_keeps_everything(send):
    cache = third_turn(send, [dict(reversed(USER.items())), CALL, OUTPUT], metadata={"changes": "freely"})
    assert (cache["kept_ratio"], cache["kept_items"], cache["break"]) == (1, 3, None)


@pytest.mark.parametrize(
    ("changes", "path", "byte", "change", "kept_items"),
    [
        ({"instructions": "be bold"}, "instructions", 4, "changed", 0),
        ({"model": "n"}, "model", 0, "changed", 0),
        ({"tools": TOOLS[::-1]}, "tools[0].name", 0, "changed", 0),
        ({"tools": TOOLS[:1]}, "tools[1]", 0, "removed", 0),
        (
            {"tools": [{"name": "a", "parameters": {"y": 2, "x": 1}}, TOOLS[1]]},
            "tools[0].parameters",
            2,
            "reordered",
            0,
        ),
        ({"items": [USER, CALL, {**OUTPUT, "output": "é lost"}]}, "input[2].output", 5, "changed", 2),
        ({"items": [{**USER, "content": "do it at 09:42"}, CALL, OUTPUT]}, "input[0].content", 13, "changed", 0),
        ({"items": [CALL, OUTPUT]}, "input[0].role", 0, "removed", 0),
    ],
)
def test_a_break_is_located(send, changes, path, byte, change, kept_items):
    cache = third_turn(send, **changes)
    assert [cache["break"][key] for key in ("path", "byte", "change")] == [path, byte, change]
    assert cache["kept_items"] == kept_items
    assert cache["kept_bytes"] < cache["previous_bytes"]


def test_a_rewritten_only_item_is_still_traced_to_its_turn(send):
    session = Session()
    send(session, [USER])
    assert send(session, [{**USER, "content": "do it"}, SAID, USER])["cache"]["break"]["was"] == "do it at 09:41"


def test_a_chain_may_start_from_a_body_that_is_no_object(send):
    session = Session()
    session.load(parse_script([{"repeat": 2}]))
    session.receive("/", b"", b"[]")
    assert send(session, previous_response_id="resp_1")["cache"]["previous_items"] == 0
