"""Where two values differ, and what identity hides."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kogen_runner.diff.compare import differences
from kogen_runner.diff.identity import Identities

VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, "1", "a", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("left", "right", "found"),
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, []),
        (1, 1.0, [("v", "kind-only")]),
        ({"n": "1"}, {"n": 1}, [("v/n", "kind-only")]),
        (True, "true", [("v", "kind-only")]),
        (True, 1, [("v", "disagree")]),
        ("1", "1.0", [("v", "disagree")]),
        ({"n": None}, {}, [("v/n", "disagree")]),
        (["a", "b", "c"], ["a", "c", "b"], [("v/1", "order-only")]),
        (["a", "a", "b"], ["a", "b", "b"], [("v/1", "disagree")]),
        (["a", "b", "c"], ["a", "x", "b", "c"], [("v/1", "disagree")]),
        ([{"l": [1, 2]}, 3], [{"l": [2, 1]}, 4], [("v/0/l/0", "order-only"), ("v/1", "disagree")]),
    ],
)
def test_differences(left, right, found):
    assert [(one.where, one.bucket) for one in differences({"v": left}, {"v": right})] == found


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck), max_examples=200)
@given(VALUES, VALUES, st.booleans())
def test_there_is_a_difference_exactly_when_the_values_are_not_the_same(left, right, key_order):
    same = json.dumps(left, sort_keys=not key_order) == json.dumps(right, sort_keys=not key_order)
    assert (not list(differences({"v": left}, {"v": right}, key_order))) == same


def test_an_id_reads_the_same_everywhere_and_content_hashes_stay():
    one, two, tree = "1a" * 20, "2b" * 20, "3c" * 20
    names = Identities({"/w/case": "case"})
    names.learn("commit", [two])
    names.learn_fields([{"landing": {"candidate_commit": one}, "thread-id": "thread/of/mine"}])

    assert names.value([f"{one} {one[:8]} {two} {tree} /w/case/x thread/of/mine", {one: "9f" * 16}]) == [
        f"<commit 1> <commit 1, first 8> <commit 2> {tree} <case>/x <thread 1>",
        {"<commit 1>": "<id 1>"},
    ]


def test_times_pids_and_jitter_vary_but_configured_times_do_not():
    kept = {"budget_ms": 5, "wait_ms": 5, "wall_ms": "5", "count": 5, "delay_ms": 0}
    assert Identities({}).value(kept) == kept
    assert set(Identities({}).value({"ts": 5, "owner_pid": 5, "wall_ms": 5, "delay_ms": 5}).values()) == {"<varies>"}
    assert Identities({}).value({"event": "landing_retry", "delay_ms": 5})["delay_ms"] == 5
    assert Identities({}).text("(pid 12) wall_ms=3 input=4") == "(pid <pid>) wall_ms=<time> input=4"
