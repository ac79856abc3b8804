"""The `trajectory` assertion: picks a channel, a sequence of values that the case observed, and checks its course."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

import msgspec
import orjson
from msgspec import UNSET, UnsetType

from kogen_fake import matchers
from kogen_runner.checks.inspection import Inspection
from kogen_runner.checks.journal import read_journal
from kogen_runner.checks.predicates import Predicate, check_fixed_point, check_invariant, named
from kogen_runner.checks.sequences import field
from kogen_runner.findings import NoEvidence
from kogen_runner.kogen.layout import DEFAULT_SLUG
from kogen_runner.values import Checked, Matcher, Strict


class Condition(Checked):
    """A matcher, or `{"$predicate": name}`."""

    def __init__(self, raw: Any) -> None:
        is_named = isinstance(raw, dict) and list(raw) == ["$predicate"]
        self.named = named(str(raw["$predicate"])) if is_named else None
        self.raw = raw if is_named else Matcher(raw).raw

    def predicate(self, pairs: bool) -> Predicate:
        """With `pairs`, a matcher sees a list of the value before and the value."""

        def matches(before: Sequence[Any], value: Any) -> str | None:
            if matchers.matches(self.raw, [before[-1], value] if pairs else value):
                return None
            return f"{'a pair' if pairs else 'a value'} that matches {orjson.dumps(self.raw).decode()}"

        return self.named or matches


class FixedPoint(Strict):
    within: Annotated[int, msgspec.Meta(ge=2)]
    equal: Condition = msgspec.field(default_factory=lambda: Condition({"$predicate": "equal"}))


class Trajectory(Strict):
    channel: Literal["events", "requests", "oauth"]
    slug: str = DEFAULT_SLUG
    run: int = -1
    where: Matcher | UnsetType = UNSET
    group_by: str | None = None
    field: str | None = None
    each: Condition | UnsetType = UNSET
    pairs: Condition | UnsetType = UNSET
    fixed_point: FixedPoint | None = None

    def __post_init__(self) -> None:
        if self.each is UNSET and self.pairs is UNSET and not self.fixed_point:
            raise ValueError('give "each", "pairs" or "fixed_point"')


def _required(records: Iterable[Any], path: str, where: str) -> list[Any]:
    values = [field(record, path) for record in records]
    if (index := next((i for i, value in enumerate(values) if value is matchers.MISSING), None)) is not None:
        raise NoEvidence(f"{where} [{index}]", f'the field "{path}"', "none")
    return values


async def _channels(wanted: Trajectory, seen: Inspection) -> dict[str, list[Any]]:
    """One for each group, by the words for it."""
    name: str = wanted.channel
    if wanted.channel == "events":
        journal = await read_journal(seen.world, wanted.slug, wanted.run)
        records = journal.events if wanted.where is UNSET else journal.select(wanted.where.raw)
    else:
        records = seen.world.fake.requests() if wanted.channel == "requests" else seen.world.fake.oauth_requests()
        records = [r for r in records if wanted.where is UNSET or matchers.matches(wanted.where.raw, r)]
    name += "" if wanted.where is UNSET else f" like {orjson.dumps(wanted.where.raw).decode()}"
    groups = {name: records}
    if wanted.group_by and records:
        groups = {}
        for record, key in zip(records, _required(records, wanted.group_by, name), strict=True):
            groups.setdefault(f"{name} with {wanted.group_by} {orjson.dumps(key).decode()}", []).append(record)
    if wanted.field:
        return {f"{wanted.field} of {name}": _required(group, wanted.field, name) for name, group in groups.items()}
    return groups


async def check_trajectories(trajectories: list[Trajectory], seen: Inspection) -> None:
    findings = seen.findings
    for wanted in trajectories:
        with findings.needing_evidence():
            channels = await _channels(wanted, seen)
            has_pairs = any(len(values) > 1 for values in channels.values())
            for where, values in channels.items():
                if wanted.each is not UNSET:
                    check_invariant(where, values, wanted.each.predicate(pairs=False), findings)
                if wanted.pairs is not UNSET and (len(values) > 1 or not has_pairs):  # Some group must have a pair.
                    check_invariant(where, values, wanted.pairs.predicate(pairs=True), findings, pairs=True)
                if point := wanted.fixed_point:
                    check_fixed_point(where, values, point.within, point.equal.predicate(pairs=True), findings)
