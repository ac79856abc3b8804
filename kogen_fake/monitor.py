"""What a server tells its operator about each request: a line in the log, and counts for Prometheus."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from kogen_fake.journal import views
from kogen_fake.journal.record import OAuthRecord, Record
from kogen_fake.log import Log
from kogen_fake.registry import Registry
from kogen_fake.session import Session

_DIAGNOSES_A_SECOND = 10  # one costs several requests' time, and the record has it anyway


class Monitor:
    def __init__(self, log: Log | None, registry: Registry) -> None:
        self._log, self._registry = log, registry
        self._requests = dict.fromkeys(("matched", "unmatched", "unauthorized"), 0)
        self._oauth_requests: Counter[int] = Counter()
        self._cache_breaks = 0
        self._diagnoses = (0, 0)  # in which second, and how many

    def request(self, session: Session, record: Record) -> None:
        outcome = "matched" if record.step is not None else "unmatched" if record.mismatch else "unauthorized"
        self._requests[outcome] += 1
        self._cache_breaks += not record.prefix_intact
        if self._log is None:
            return
        fields: dict[str, Any] = {
            "event": outcome,
            "time_ms": record.time_ms,
            "session": session.id[:6] or None,  # the whole id is a credential
            "index": record.index,
            "role": record.role,
            "turn": record.turn,
            "step": record.step,
            "status": record.status,
            "bytes": len(record.raw),
        }
        if record.mismatch is not None:
            fields |= views.summary(session, record)["mismatch"]
        if not record.prefix_intact:
            fields["cache_break"] = self._break(session, record)
        self._log.event(fields)

    def _break(self, session: Session, record: Record) -> str:
        second = record.time_ms // 1000
        self._diagnoses = second, self._diagnoses[1] + 1 if self._diagnoses[0] == second else 1
        if self._diagnoses[1] <= _DIAGNOSES_A_SECOND and (
            broken := views.request(session, record)["cache"].get("break")
        ):
            return f"{broken['path'][:200]}@{broken['byte']}"
        return "yes"

    def oauth_request(self, session: Session, record: OAuthRecord) -> None:
        self._oauth_requests[record.status] += 1
        if self._log is not None:
            fields = {"event": "oauth", "time_ms": record.time_ms, "session": session.id[:6] or None}
            answer = {"status": record.status, "error": record.response.get("error")}
            self._log.event({**fields, "kind": record.kind[:80], **answer})

    def other(self, event: str, **fields: Any) -> None:
        if self._log is not None:
            self._log.event({"event": event, "time_ms": time.time_ns() // 1_000_000, **fields})

    def collect(self) -> Iterator[Any]:
        """As a prometheus_client collector, so that a request costs only an addition."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        labelled: list[tuple[str, str, str, Mapping[Any, int]]] = [
            ("kogen_fake_requests", "Provider requests.", "outcome", self._requests),
            ("kogen_fake_oauth_requests", "OAuth requests.", "status", self._oauth_requests),
        ]
        for name, meaning, label, counts in labelled:
            family = CounterMetricFamily(name, meaning, labels=[label])
            for value, count in counts.items():
                family.add_metric([str(value)], count)
            yield family
        budget = self._registry.budget
        yield CounterMetricFamily("kogen_fake_cache_breaks", "Requests that broke their prefix.", self._cache_breaks)
        yield CounterMetricFamily("kogen_fake_dropped_records", "Records dropped from full journals.", budget.dropped)
        yield GaugeMetricFamily("kogen_fake_journal_bytes", "Size of all journals.", budget.used)
        yield GaugeMetricFamily("kogen_fake_sessions", "Named sessions.", len(self._registry))
