"""Where Kogen keeps things, and the hashes that name them (§2.1.3, §2.7, §2.8)."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kogen_runner.findings import NoEvidence
from kogen_runner.world.evidence import is_present, read_file, read_json

DEFAULT_SLUG = "greet"


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass
class Run:
    folder: Path
    record: dict[str, Any]
    """Its `run.json`."""


@dataclass
class Layout:
    checkout: Path
    home: Path
    acceptance_ext: str

    @property
    def state_key(self) -> str:
        name = re.sub(r"[^A-Za-z0-9._-]+", "-", self.checkout.name)[:40]
        return f"{name}-{sha256(os.fsencode(self.checkout))[:10]}"

    @property
    def state_root(self) -> Path:
        return self.home / ".kogen" / "workspaces" / self.state_key

    def intent(self, slug: str) -> Path:
        return self.checkout / ".kogen" / "intents" / slug / "intent.md"

    def test(self, slug: str) -> Path:
        return self.checkout / ".kogen" / "acceptance" / f"{slug}{self.acceptance_ext}"

    def approval_hash(self, slug: str) -> str:
        return sha256(b"\0".join(read_file(p) if p.exists() else b"" for p in (self.intent(slug), self.test(slug))))

    def runs(self, slug: str) -> list[Run]:
        """The runs of a slug, or of all for `*`, oldest first."""
        folder = self.state_root / "runs"
        try:
            paths = [path for name in sorted(os.listdir(folder)) if is_present(path := folder / name / "run.json")]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise NoEvidence(str(folder), "a readable folder", str(error.strerror)) from None
        runs = []
        for path in paths:
            record = read_json(path)
            if not isinstance(record, dict) or not isinstance(record.get("started_ms", 0), int | float):
                raise NoEvidence(str(path), "an object with a number in started_ms", "something else")
            if slug in ("*", record.get("slug")):
                runs.append(Run(path.parent, record))
        return sorted(runs, key=lambda run: run.record.get("started_ms", 0))

    def run(self, slug: str, number: int = -1) -> Run:
        runs = self.runs(slug)
        if not -len(runs) <= number < len(runs):
            wanted = "a run" if number == -1 else f"run number {number}"
            raise NoEvidence(f"runs of {slug}", f"{wanted} in {self.state_root}/runs", f"{len(runs)} runs")
        return runs[number]
