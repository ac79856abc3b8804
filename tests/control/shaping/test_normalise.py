import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_control.shaping.normalise import concerns, normalise

PIECES = [b"Brief", b"\n", b"\n## Notes\n", b"APPROACH:  go", b"use a b c d e f g", b"\n## Request\n", b"\xff"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map(b"".join), st.binary())
def test_a_second_pass_changes_nothing(body, request):
    once = normalise(b"---\n" + body, request)
    assert once.endswith(b"\n\n## Request\n" + request)
    assert normalise(once, request) == once


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        (b"approach:ring it", b"Approach: ring it"),
        (b"Use the rope to ring it at noon", b"Approach: Use the rope to ring it at noon"),
        (b"Use the rope to ring it now", b"Use the rope to ring it now"),
        (b"Pull the rope to ring it at noon", b"Pull the rope to ring it at noon"),
    ],
)
def test_notes_get_their_approach_label(notes, expected):
    assert normalise(b"## Notes\n" + notes, b"x") == b"## Notes\n" + expected + b"\n\n## Request\nx"


def test_concerns_are_the_list_under_their_heading():
    assert concerns("Done.\n- not one\nConcerns:\n- rust\n- fog \nBye.\n- nor this") == ["rust", "fog"]
