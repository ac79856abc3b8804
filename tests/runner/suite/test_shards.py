from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_runner.suite.shards import split


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 10_000), max_size=30), st.integers(1, 8))
def test_every_case_is_in_one_shard_and_no_shard_is_a_case_ahead(times, count):
    durations = {f"case-{n}": time for n, time in enumerate(times)}
    shards = split(list(durations), count, durations)
    assert len(shards) == count
    assert sorted(case for shard in shards for case in shard) == sorted(durations)
    loads = [sum(durations[case] for case in shard) for shard in shards]
    assert max(loads) - min(loads) <= max(times, default=0)
    assert split(list(durations), count, dict(reversed(durations.items())) | {"other": 5}) == shards


def test_without_durations_cases_are_dealt_in_turn():
    assert split(list("abcde"), 2, {}) == [["a", "c", "e"], ["b", "d"]]


def test_a_new_case_counts_as_the_median():
    assert split(["new", "short", "usual", "long"], 2, {"short": 10, "usual": 100, "long": 200}) == [
        ["short", "long"],
        ["new", "usual"],
    ]
