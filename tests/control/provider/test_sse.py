import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_control.provider.errors import ProviderError
from kogen_control.provider.sse import Stream

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
COMPLETED = {"type": "response.completed", "response": {"id": "r", "status": "completed"}}


def done(item):
    return {"type": "response.output_item.done", "item": item}


def message(text):
    return done({"type": "message", "content": [{"type": "output_text", "text": text}]})


def wire(events, newline="\n", indent=None):
    texts = (json.dumps(event, ensure_ascii=False, indent=indent) for event in events)
    frames = ("".join(f"data: {line}\n" for line in text.split("\n")) for text in texts)
    return "".join(f": ping\nevent: x\n{frame}\n" for frame in frames).replace("\n", newline).encode()


@seeded
@given(st.lists(st.text(max_size=6)), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from([None, 1]), st.booleans())
def test_framing_does_not_change_the_reply(texts, newline, indent, unterminated):
    body = b"data: [DONE]\n\ndata:\n\n" + wire([*map(message, texts), COMPLETED], newline, indent)
    assert Stream(body.rstrip() if unterminated else body).reply("chatgpt").text == "".join(texts)


def test_a_stream_cut_anywhere_keeps_exactly_its_whole_items():
    frames = [wire([message(text)]) for text in ("é", "two", "☃")]
    body = b"".join(frames)
    for cut in range(len(body)):
        stream = Stream(body[:cut], whole=False)
        assert len(stream.progress()) == sum(cut >= len(b"".join(frames[:n])) for n in (1, 2, 3))
        assert not stream.malformed


@pytest.mark.parametrize(
    ("events", "kind"),
    [
        ([message("a")], "malformed"),
        ([COMPLETED, COMPLETED], "malformed"),
        ([done({"type": "function_call", "call_id": "c", "name": "shell", "arguments": "[]"}), COMPLETED], "malformed"),
        ([{"type": "response.incomplete"}, COMPLETED], "incomplete"),
        ([{"type": "response.incomplete"}, {"type": "response.failed"}], "transport"),
        ([COMPLETED, {"error": "Server Overloaded"}], "overload"),
        ([{"type": "error", "message": "overload, and a Rate Limit"}], "usage_limit"),
    ],
)
def test_the_first_matching_rule_decides(events, kind):
    with pytest.raises(ProviderError) as raised:
        Stream(wire(events)).reply("chatgpt")
    assert raised.value.reason == kind


@pytest.mark.parametrize(("cached", "expected"), [(4, (6, 4)), (10, (0, 10)), (11, (None, None))])
def test_input_leaves_out_the_cached_tokens(cached, expected):
    usage = {"input_tokens": 10, "input_tokens_details": {"cached_tokens": cached}}
    counts = Stream(wire([{"type": "response.completed", "response": {"usage": usage}}])).usage()
    assert (counts["input"], counts["cached_input"], counts["output"]) == (*expected, None)
