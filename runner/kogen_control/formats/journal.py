"""The run dir (§2.8): `run.json` and `events.jsonl`."""

import binascii
import os
import threading

from kogen_control.common import Json, append_line, compact, listing, now_ms, parse_object, read, read_object, write
from kogen_control.custody import process


class Run:
    """One run's record and events. The events are read when first asked for."""

    def __init__(self, folder: str, record: Json) -> None:
        self.dir = folder
        self.record = record
        self.id: str = record["run_id"]
        self.slug: str = record["slug"]
        self.started_ms: int = record.get("started_ms") or 0
        self._events: list[Json] | None = None
        self._lock = threading.RLock()

    @property
    def status(self) -> str:
        return str(self.record.get("status"))

    @property
    def reason(self) -> str:
        return self.last("finished").get("reason") or ""

    @property
    def owner_is_alive(self) -> bool:
        return process.is_alive(self.record.get("owner_pid") or 0, self.record.get("owner_started_ms"))

    @property
    def events(self) -> list[Json]:
        if self._events is None:
            lines = (read(f"{self.dir}/events.jsonl") or b"").splitlines()
            self._events = [event for event in map(parse_object, lines) if event and "event" in event]
        return self._events

    def all(self, name: str) -> list[Json]:
        return [event for event in self.events if event["event"] == name]

    def last(self, name: str) -> Json:
        return next((event for event in reversed(self.events) if event["event"] == name), {})

    def deciding_verification(self) -> Json:
        """The last verification of the rung that the Build ended on, or the latest while it runs."""
        rung = self.last("finished").get("rung")
        return next((event for event in reversed(self.all("verification")) if rung in (None, event.get("rung"))), {})

    def event(self, name: str, /, **fields: object) -> None:
        with self._lock:
            event = {"event": name, "ts": now_ms(), **dict(map(_encodable, fields.items()))}
            self.events.append(event)
            append_line(f"{self.dir}/events.jsonl", event)

    def update(self, **fields: object) -> None:
        with self._lock:
            self.record |= fields
            write(f"{self.dir}/run.json", compact(self.record))

    def interrupt(self, reason: str) -> None:
        """Make `interrupted` the last event (§1.8). The lock stays held, as the process is about to exit."""
        self._lock.acquire()
        if self.status == "running":
            self.event("interrupted", reason=reason)

    def mend_torn_line(self) -> None:
        """A writer killed in mid-line must not spoil the next event."""
        data = read(f"{self.dir}/events.jsonl") or b""
        if data and not data.endswith(b"\n"):
            whole, newline, rest = data.rpartition(b"\n")
            write(f"{self.dir}/events.jsonl", data + b"\n" if parse_object(rest) else whole + newline)


def _encodable(field: tuple[str, object]) -> tuple[str, object]:
    """Text that is not UTF-8 goes into `<field>_base64`."""
    name, value = field
    if isinstance(value, str) and not value.isascii() and value.encode(errors="replace").decode() != value:
        return f"{name}_base64", binascii.b2a_base64(os.fsencode(value), newline=False).decode()
    return field


def create(folder: str, slug: str, **fields: object) -> Run:
    os.makedirs(f"{folder}/logs", exist_ok=True)
    run = Run(folder, {"schema": 2, "run_id": os.path.basename(folder), "slug": slug, "started_ms": now_ms()})
    run.update(
        **fields,
        status="running",
        landing=None,
        owner_pid=os.getpid(),
        owner_started_ms=process.started_ms(os.getpid()) or now_ms(),
        recovery=[],
        cleanup_pending=False,
    )
    return run


def load(folder: str) -> Run | None:
    record = read_object(f"{folder}/run.json")
    return Run(folder, record) if record and "run_id" in record and "slug" in record else None


def load_all(state_root: str) -> list[Run]:
    """Every run, oldest first."""
    runs = (load(f"{state_root}/runs/{name}") for name in listing(f"{state_root}/runs"))
    return sorted(filter(None, runs), key=lambda run: run.started_ms)
