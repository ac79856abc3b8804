"""The Shape receipt, `shape-accounting.json` (§3.2.1)."""

import os
import time

from kogen_control.common import Json, compact, now_ms, since_ms, write
from kogen_control.custody import process
from kogen_control.formats.config import Model

TOKENS = ("input", "cached_input", "output", "reasoning")


class Accounting:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.conversations: list[Json] = []
        self.repairs = dict.fromkeys(("validation", "style", "coverage", "audit", "combined"), 0)
        self.finish_guards = 0

    def open_conversation(self, conversation_id: str, role: str, model: Model) -> Json:
        """The counters of one shaper conversation. The fallback is an alias of the shaper (§2.3)."""
        row = {"conversation_id": conversation_id, "role": role, "effective_role": "shaper", **model._asdict()}
        self.conversations.append(row | dict.fromkeys(("logical_turns", "validation_passes", "style_repairs"), 0))
        return self.conversations[-1]

    @property
    def validation_passes(self) -> int:
        return sum(row["validation_passes"] for row in self.conversations)

    def publish(self, folders: list[str], outcome: str, attempts: list[Json]) -> None:
        roles = {
            row["role"]: {
                "model": row["model"],
                "effort": row["effort"],
                "logical_turns": sum(other["role"] == row["role"] and other["attempt"] == 1 for other in attempts),
                "http_attempts": sum(other["role"] == row["role"] for other in attempts),
            }
            for row in attempts
        }
        process_started = process.started_ms(os.getpid())
        receipt = {
            "schema": 1,
            "profile": "shape-v1.3",
            "outcome": outcome,
            "conversations": self.conversations,
            "roles": roles,
            "http_attempts": len(attempts),
            "validation_passes": self.validation_passes,
            "finish_guards": self.finish_guards,
            "repairs": self.repairs,
            "tokens": {key: sum(row["tokens"][key] or 0 for row in attempts) for key in TOKENS},
            "unknown_usage_attempts": sum(any(row["tokens"][key] is None for key in TOKENS) for row in attempts),
            "elapsed_ms": now_ms() - process_started if process_started else since_ms(self.started),
        }
        for folder in folders:
            write(f"{folder}/shape-accounting.json", compact(receipt))
