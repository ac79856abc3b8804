"""Who may call the service. Tokens are long and random, so a plain hash is enough to store them safely."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from typing import NamedTuple

from kogen_runner.service.database import Database
from kogen_runner.service.model import Token


class Holder(NamedTuple):
    project: str | None
    """None for the operator."""

    def reaches(self, project: str) -> bool:
        return self.project in (None, project)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@dataclass
class Tokens:
    database: Database
    operator: str | None
    """When it is given, the token that was made at the first start does not count."""

    def holder(self, token: str) -> Holder | None:
        if self.operator and secrets.compare_digest(_hash(token), _hash(self.operator)):
            return Holder(None)
        rows = self.database("SELECT project FROM tokens WHERE hash = :hash", hash=_hash(token))
        return Holder(rows[0].project) if rows and (rows[0].project or not self.operator) else None

    def first_start(self) -> str | None:
        """The operator's token, if one had to be made now."""
        return None if self.operator else self._add("operator", None).token

    def create(self, project: str) -> Token:
        return self._add(secrets.token_hex(8), project)

    def _add(self, name: str, project: str | None) -> Token:
        token, now = f"kci_{secrets.token_urlsafe(32)}", time.time()
        sql = "INSERT INTO tokens VALUES (:name, :hash, :project, :now) ON CONFLICT DO NOTHING RETURNING id"
        added = self.database(sql, name=name, hash=_hash(token), project=project, now=now)
        return Token(name, project or "", now, token if added else None)

    def all(self) -> list[Token]:
        sql = "SELECT id, project, created FROM tokens WHERE project IS NOT NULL ORDER BY created"
        return [Token(*row) for row in self.database(sql)]

    def revoke(self, name: str) -> bool:
        return bool(
            self.database("DELETE FROM tokens WHERE id = :name AND project IS NOT NULL RETURNING id", name=name)
        )
