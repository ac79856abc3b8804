"""A loaded script: which steps still have a use, which one answers a request, and why none does."""

from collections import OrderedDict, deque
from collections.abc import Collection, Iterable
from itertools import chain, islice
from typing import Any

import msgspec

from kogen_fake import limits
from kogen_fake.cpu import OutOfTime, within
from kogen_fake.responses.render import Replies
from kogen_fake.responses.request import UNKNOWN_ROLE, ModelRequest
from kogen_fake.script.conditions import AUDITORS, Conditions, Miss, excerpt
from kogen_fake.script.steps import Step, UnnamedStep, many, too_many_steps
from kogen_fake.validation import InvalidInput, suggest

_NEAREST_AMONG = 500  # the next live steps, and as many used ones, are searched for a near miss
_WEIGHTS = {"role": 3.0, "repeat": 1.5}
_SHOWN_MISSES = 20
_SHOWN_CHARS = 600


class Entry:
    """A step in a script, with how often it has answered."""

    __slots__ = ("conditions", "limit", "position", "replies", "step", "uses")

    def __init__(self, step: Step, position: int) -> None:
        self.step = step
        self.position = position
        self.limit = None if step.repeat in ("always", -1) else step.repeat
        self.uses = 0
        self.conditions = Conditions(step.expect)
        self.replies = Replies(step)


class Script:
    def __init__(self, roles: Collection[str]) -> None:
        self.entries: list[Entry] = []
        self._roles = [*roles, UNKNOWN_ROLE, *(["auditor"] if any(role in roles for role in AUDITORS) else [])]
        self._ids: set[str] = set()
        self._served: set[str] = set()
        self._searching = False  # whether any step is worth the cost of a time limit
        self._trying: Entry | None = None  # the step to blame when that time runs out
        self._live: OrderedDict[int, Entry] = OrderedDict()
        self._used: deque[Entry] = deque(maxlen=_NEAREST_AMONG)
        # Live steps by the role and turn that they ask for, so that a long script is not scanned.
        self._waiting: dict[tuple[str | None, int | None], OrderedDict[int, Entry]] = {}

    def extend(self, steps: Iterable[Step], *, open_ended: bool = False) -> None:
        """Add all of the steps, or none of them. With `open_ended`, `after` may name a step that is yet to come."""
        entries = [
            Entry(msgspec.structs.replace(step, id=f"s{position}") if type(step) is UnnamedStep else step, position)
            for position, step in enumerate(steps, len(self.entries) + 1)
        ]
        if len(self.entries) + len(entries) > limits.SCRIPT_STEPS:
            raise too_many_steps("script")
        ids = {entry.step.id for entry in entries}
        for entry in entries:
            self._check_role(entry.step)
            if not open_ended:
                self._check_after(entry.step, ids)
        self._ids |= ids
        self.entries += entries
        for entry in entries:
            self._live[entry.position] = entry
            self._searching |= entry.conditions.searching
            expect = entry.step.expect
            self._waiting.setdefault((expect.role, expect.turn), OrderedDict())[entry.position] = entry

    def _check_role(self, step: Step) -> None:
        role = step.expect.role
        if role is not None and role not in self._roles:
            raise InvalidInput(f'step "{step.id}": expect.role', f'unknown role "{role}"{suggest(role, self._roles)}')

    def _check_after(self, step: Step, new_ids: set[str]) -> None:
        for name in many(step.expect.after or []):
            if name not in new_ids and name not in self._ids:
                hint = suggest(name, sorted(self._ids | new_ids))
                raise InvalidInput(f'step "{step.id}": expect.after', f'no step has the id "{name}"{hint}')

    def take(self, request: ModelRequest) -> Entry | dict[str, Any]:
        """Use the earliest live step that accepts the request, or say why there is none."""
        try:
            best = within(limits.MATCH_CPU_S, self._earliest, request) if self._searching else self._earliest(request)
            if best is None:
                return within(limits.MATCH_CPU_S, self._explain, request)
        except OutOfTime:
            miss = Miss("time", f"at most {limits.MATCH_CPU_S:g} s of CPU time", "a regex or search that took longer")
            return mismatch(self._trying.step.id if self._trying else None, [miss])
        best.uses += 1
        self._served.add(best.step.id)
        if best.uses == best.limit:
            del self._live[best.position]
            del self._waiting[best.step.expect.role, best.step.expect.turn][best.position]
            self._used.appendleft(best)
        return best

    def _earliest(self, request: ModelRequest) -> Entry | None:
        best: Entry | None = None
        seen: dict[str, Any] = {}
        for role in (None, request.role, "auditor") if request.role in AUDITORS else (None, request.role):
            for turn in (None, request.turn) if request.turn else (None,):
                if waiting := self._waiting.get((role, turn)):
                    for entry in waiting.values():
                        if best is not None and entry.position > best.position:
                            break
                        self._trying = entry
                        if entry.conditions.hold(request, seen, self._served):
                            best = entry
                            break
        return best

    def remaining(self) -> list[str]:
        return [entry.step.id for entry in self._live.values() if entry.limit and not entry.step.optional]

    def _explain(self, request: ModelRequest) -> dict[str, Any]:
        """The step that came nearest to accepting the request, and what it missed."""
        seen: dict[str, Any] = {}

        def misses(entry: Entry) -> list[Miss]:
            self._trying = entry
            found = list(islice(entry.conditions.misses(request, seen, self._served), _SHOWN_MISSES))
            if entry.uses == entry.limit:
                found.append(Miss("repeat", f"at most {entry.limit} use(s)", "already used up"))
            return found

        candidates = (
            (entry, misses(entry)) for entry in chain(islice(self._live.values(), _NEAREST_AMONG), self._used)
        )
        nearest = min(candidates, key=lambda pair: sum(_WEIGHTS.get(miss[0], 1) for miss in pair[1]), default=None)
        if nearest is None:
            return mismatch(None, [])
        return mismatch(nearest[0].step.id, [self._with_unknown_id(miss) for miss in nearest[1]])

    def _with_unknown_id(self, miss: Miss) -> Miss:
        unknown = miss.condition == "after" and miss.expected not in self._ids
        return miss._replace(observed="no step has this id") if unknown else miss


def mismatch(nearest: str | None, misses: list[Miss]) -> dict[str, Any]:
    conditions = [
        {"condition": miss.condition, "expected": _shortened(miss.expected), "observed": _shortened(miss.observed)}
        for miss in misses[:_SHOWN_MISSES]
    ]
    return {"nearest": nearest, "conditions": conditions}


def _shortened(value: Any) -> Any:
    text = value if isinstance(value, str) else msgspec.json.encode(value, enc_hook=str).decode()
    if len(text) <= _SHOWN_CHARS:
        return value if isinstance(value, str) else msgspec.json.decode(text)
    head, tail = excerpt(text, 0, _SHOWN_CHARS // 2), excerpt(text, len(text) - _SHOWN_CHARS // 2, len(text))
    return f"{head} … {len(text) - len(head) - len(tail)} more characters … {tail}"
