"""Splits a selection into shards, the same way on every machine."""

import dataclasses
import heapq
import statistics
from collections.abc import Mapping

from kogen_runner.suite.selection import Selection


def split(ids: list[str], count: int, durations: Mapping[str, float]) -> list[list[str]]:
    """Gives the longest case left to the lightest shard. A case with no known duration counts as the median one."""
    known = [durations[case_id] for case_id in ids if case_id in durations]
    usual = statistics.median(known) if known else 1
    weights = {case_id: max(1, round(durations.get(case_id, usual))) for case_id in ids}
    loads, place = [(0, index) for index in range(count)], {}
    for case_id in sorted(weights, key=lambda case_id: -weights[case_id]):
        load, place[case_id] = loads[0]
        heapq.heapreplace(loads, (load + weights[case_id], place[case_id]))
    shards: list[list[str]] = [[] for _ in range(count)]
    for case_id in ids:
        shards[place[case_id]].append(case_id)
    return shards


def shard_of(selection: Selection, index: int, count: int, durations: Mapping[str, float]) -> Selection:
    """`index` counts from 1."""
    mine = set(split([case.header.id for case in selection.cases], count, durations)[index - 1])
    return dataclasses.replace(selection, cases=[case for case in selection.cases if case.header.id in mine])
