import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_control.common import Failure, bytes_of
from kogen_control.formats import lint
from kogen_control.formats.intent import Intent

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
TEXT = """---
title: Ring the bell
size: small
domains: [deck]
priority: -2
blocks_on: [hang-bell]
---
Ring the bell at noon.

## Verify
- A2: test keep domain=deck
- A1: test

## Acceptance
- A1: The bell rings at noon.
- A2: The bell is silent at night.
"""


def rules(text):
    intent = Intent(text.encode())
    return [found.rule for found in list(lint.errors(intent, "ring-bell")) or lint.style(intent)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_sections_come_in_any_order_with_either_line_ending(newline):
    intent = Intent(TEXT.replace("\n", newline).encode())
    assert (intent.title, intent.priority, intent.blocks_on) == ("Ring the bell", -2, ["hang-bell"])
    assert intent.brief == "Ring the bell at noon."
    assert [(item.id, item.kind) for item in intent.items] == [("A1", "test"), ("A2", "test keep")]


@seeded
@given(st.lists(st.binary(max_size=4) | st.sampled_from([b"\n## Notes\n", b"TODO", b"\r\n", b"---"])).map(b"".join))
def test_the_request_is_kept_byte_for_byte_and_never_linted(request):
    intent = Intent(TEXT.encode() + b"## Request\n" + request)
    assert bytes_of(intent.request) == request
    assert [*lint.errors(intent, "ring-bell"), *lint.style(intent)] == []


@seeded
@given(st.lists(st.sampled_from(TEXT.splitlines(keepends=True)), max_size=20).map("".join))
def test_shuffled_lines_parse_or_give_a_parse_error(body):
    for text in (body, "---\ntitle: a\nsize: small\ndomains: [b]\n---\n" + body):
        try:
            assert all(isinstance(rule, str) for rule in rules(text))
        except Failure as failure:
            assert str(failure).startswith("intent/parse: the Intent cannot be read\n  line ")


def test_every_parse_error_is_listed_in_line_order():
    with pytest.raises(Failure) as raised:
        Intent(TEXT.replace("-2", "soon").replace("- A1: test", "A1 test").encode())
    assert [line.split(":")[0] for line in raised.value.detail.splitlines()[1:]] == ["line 5", "line 12"]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("at noon.\n\n", "very loudly.\n\n", ["banned_phrase"]),
        ("at noon.\n\n", "with `very` set, every day.\n\n", []),
        ("bell rings", "bell may ring", ["hedge"]),
        ("Ring the bell\n", "R" * 72 + "\n", []),
        ("Ring the bell\n", "R" * 73 + "\n", ["title_too_long"]),
        ("at noon.\n\n", "now " * 27 + "\n\n", []),
        ("at noon.\n\n", "now " * 28 + "\n\n", ["sentence_too_long"]),
        ("domain=deck", "twice", ["invalid_verify"]),
        ("A2: test keep", "A2: example", ["unsupported_verify_kind"]),
        ("- A1: test\n", "- A1: test keep\n", ["no_change_item"]),
    ],
)
def test_lint(old, new, expected):
    assert rules(TEXT.replace(old, new)) == expected
