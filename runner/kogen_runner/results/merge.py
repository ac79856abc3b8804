"""Joins the results of a run's shards, unless they are not the parts of one whole."""

from collections import Counter

import msgspec

from kogen_fake.validation import InvalidInput
from kogen_runner.results.file import Results
from kogen_runner.results.model import Meta
from kogen_runner.results.words import show


def _identity(meta: Meta) -> dict[str, object]:
    return {
        "suite": meta.suite_digest,
        "implementation": meta.implementation_sha256 or meta.kogen,
        "--control": meta.control,
        "runner version": meta.runner_version,
        "operating system": meta.platform.partition("-")[0],
        "time scale": meta.time_scale,
        "choice of profiles": meta.profiles,
        "selection": meta.shard and meta.shard.selection,
        "number of shards": meta.shard and meta.shard.count,
    }


def difference(first: Meta, other: Meta) -> str | None:
    """Why the two cannot be parts of one run."""
    theirs = _identity(other)
    for name, value in _identity(first).items():
        if theirs[name] != value:
            return f"a different {name} ({show(theirs[name], 80)}, not {show(value, 80)})"
    return None


def merge(parts: list[tuple[str, Results]]) -> Results:
    """Each part comes with its file's name. The whole is complete only if every part is."""
    first_name, first = parts[0]
    names: dict[int, str] = {}
    for name, part in parts:
        if (shard := part.meta.shard) is None:
            raise InvalidInput(name, "not the results of a shard; `run --shard I/N` writes those")
        if problem := difference(first.meta, part.meta):
            raise InvalidInput(name, f"has {problem} than {first_name}")
        if shard.index in names:
            raise InvalidInput(name, f"repeats shard {shard.index}/{shard.count}, which {names[shard.index]} holds")
        if strays := {case.id for case in part.cases}.difference(part.meta.selected):
            raise InvalidInput(name, f"has a result for {show(min(strays))}, which is not in its shard")
        names[shard.index] = name
    assert shard
    if missing := [f"{index}/{shard.count}" for index in range(1, shard.count + 1) if index not in names]:
        raise InvalidInput("", f"missing shards: {', '.join(missing)}")
    if Counter(case_id for _, part in parts for case_id in part.meta.selected) != Counter(shard.selection):
        raise InvalidInput("", "the shards overlap or leave cases out; give every shard the same --durations file")
    meta = msgspec.structs.replace(
        first.meta,
        shard=None,
        selected=shard.selection,
        started=min(part.meta.started for _, part in parts),
        complete=all(part.complete for _, part in parts),
    )
    cases = {case.id: case for _, part in parts for case in part.cases}
    return Results(meta, [cases[case_id] for case_id in dict.fromkeys(shard.selection) if case_id in cases])
