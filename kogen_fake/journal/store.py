"""Journals bounded in bytes. A record is kept whole or dropped whole, and every drop is counted."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, Protocol, TypeVar


class Sized(Protocol):
    index: int
    size: int


R = TypeVar("R", bound=Sized)


class Budget:
    """The bytes that several journals may hold together. The largest pays, so that a quiet one loses nothing."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.used = 0
        self.dropped = 0
        self.journals: set[Journal[Any]] = set()

    def settle(self) -> None:
        goal = self.max_bytes * 7 // 8  # room for many records, since this scans every journal
        for journal in sorted(self.journals, key=lambda journal: -journal.bytes):
            journal.trim(max(journal.bytes - (self.used - goal), journal.bytes // 2))
            if self.used <= goal:
                break


class Journal(Generic[R]):
    def __init__(self, max_bytes: int, on_drop: Callable[[R], None] | None = None) -> None:
        self.max_bytes = max_bytes
        self.budget: Budget | None = None
        self.bytes = 0
        self.dropped = 0  # also the index of the oldest record kept
        self.total = 0  # also the index of the next
        self._records: dict[int, R] = {}
        self._on_drop = on_drop

    def share(self, budget: Budget) -> None:
        self.budget = budget
        budget.used += self.bytes

    def add(self, record: R) -> None:
        self._records[record.index] = record
        self.total += 1
        self.bytes += record.size
        if (budget := self.budget) is not None:
            budget.used += record.size
            budget.journals.add(self)
        if self.bytes > self.max_bytes:
            self.trim(self.max_bytes, keep=1)
        if budget is not None and budget.used > budget.max_bytes:
            budget.settle()

    def trim(self, max_bytes: int, keep: int = 0) -> None:
        while self.bytes > max_bytes and len(self._records) > keep:
            record = self._records.pop(self.dropped)
            self.dropped += 1
            self.bytes -= record.size
            if self.budget is not None:
                self.budget.used -= record.size
                self.budget.dropped += max_bytes >= 0  # clearing is no loss
            if self._on_drop is not None:
                self._on_drop(record)

    def clear(self) -> None:
        self.trim(-1)
        self.dropped = self.total = 0
        if self.budget is not None:
            self.budget.journals.discard(self)

    def get(self, index: int | None) -> R | None:
        return None if index is None else self._records.get(index)

    def since(self, index: int = 0) -> Iterator[R]:
        """Safe to hold across an await: what is dropped meanwhile is skipped."""
        indexes = range(max(index, self.dropped), self.total)
        return (record for index in indexes if (record := self._records.get(index)) is not None)
