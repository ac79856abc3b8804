"""Notices dead workers, so that DBOS can hand their work to another."""

import time
from dataclasses import dataclass, field

import structlog
from dbos import DBOS

from kogen_runner.service.database import Database

BEAT_S = 1.0
_GONE = 0.0
_COUNTED_S = 30


def count_workers(database: Database) -> int:
    """Only an estimate, since it compares the clocks of several machines."""
    return len(database("SELECT 1 FROM workers WHERE seen > :since", since=time.time() - _COUNTED_S))


@dataclass
class Liveness:
    """A worker is dead when its row has stood still while we watched. No two machines' clocks are compared."""

    database: Database
    me: str
    dead_after: float
    _unchanged: dict[str, tuple[float | None, int]] = field(default_factory=dict)
    """Each worker's last sign, and for how many of our own beats it has stood. An outage thus counts for nothing."""

    def beat(self) -> None:
        self._sign(time.time())
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        signs: dict[str, float | None] = {work.executor_id: None for work in pending if work.executor_id}
        signs |= {row.id: row.seen for row in self.database("SELECT id, seen FROM workers")}
        earlier, self._unchanged = self._unchanged, {}
        for worker, seen in signs.items():
            last, beats = earlier.get(worker, (None, -1))
            self._unchanged[worker] = seen, (beats := beats + 1 if last == seen else 0)
            if seen == _GONE or beats * BEAT_S >= self.dead_after:
                recovered = DBOS.recover_workflows([worker])
                self.database("DELETE FROM workers WHERE id = :worker", worker=worker)
                structlog.get_logger().warning("worker_gone", worker=worker, requeued=len(recovered))

    def leave(self) -> None:
        """Lets the others take over at once."""
        self._sign(_GONE)

    def _sign(self, seen: float) -> None:
        sql = "INSERT INTO workers VALUES (:me, :seen) ON CONFLICT (id) DO UPDATE SET seen = :seen"
        self.database(sql, me=self.me, seen=seen)
