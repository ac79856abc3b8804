"""What the service tells Prometheus. All but the requests and sessions are read from the database."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Sized
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from kogen_runner.service.call import Call, Route
from kogen_runner.service.database import Database
from kogen_runner.service.liveness import count_workers
from kogen_runner.service.model import State


class Metrics(Collector):
    def __init__(self, database: Database, sessions: Sized) -> None:
        self._database, self._sessions = database, sessions
        self.requests: Counter[tuple[str, str]] = Counter()
        self.route = Route("GET", "/metrics", self.metrics, "text/plain", operator=True)

    async def metrics(self, call: Call) -> bytes:
        """Metrics for Prometheus."""
        return await asyncio.to_thread(generate_latest, self)

    def collect(self) -> Iterator[Metric]:
        runs = GaugeMetricFamily("kogen_ci_runs", "Stored runs.", labels=["state"])
        counts = dict(self._database("SELECT state, COUNT(*) FROM runs GROUP BY state"))
        for state in get_args(State):
            runs.add_metric([state], counts.get(state, 0))
        requests = CounterMetricFamily("kogen_ci_requests", "Requests, but the fake's.", labels=["route", "status"])
        for labels, count in self.requests.copy().items():
            requests.add_metric(labels, count)
        [(waiting,)] = self._database("SELECT COALESCE(SUM(total - done), 0) FROM runs WHERE ended IS NULL")
        yield from (runs, requests)
        yield GaugeMetricFamily("kogen_ci_waiting_cases", "Cases of active runs that have no verdict yet.", waiting)
        yield GaugeMetricFamily("kogen_ci_workers", "Workers seen lately.", count_workers(self._database))
        yield GaugeMetricFamily("kogen_ci_sessions", "Sessions of the fake.", len(self._sessions))
