"""A server's named sessions: unguessable ids, a limit on their number, and expiry when idle."""

import secrets
from collections import OrderedDict
from collections.abc import Mapping
from time import monotonic

from kogen_fake import limits
from kogen_fake.journal.store import Budget
from kogen_fake.session import Session


class Registry:
    """New sessions start empty, with the options and settings that the default one had when the server started."""

    def __init__(self, default: Session, max_sessions: int, idle_s: float) -> None:
        self.max_sessions, self.idle_s = max_sessions, idle_s
        self.budget = Budget(default.journal.max_bytes * limits.JOURNALS_PER_SERVER)
        self._default, self._settings = default, default.settings
        self._sessions: OrderedDict[str, tuple[Session, float]] = OrderedDict()  # least recently used first
        default.journal.share(self.budget)
        default.oauth_journal.share(self.budget)

    def __len__(self) -> int:
        return len(self._sessions)

    def new_session(self, time_scale: float | None, role_markers: Mapping[str, str] | None) -> Session:
        default = self._default
        session = Session(
            time_scale=default.time_scale if time_scale is None else time_scale,
            role_markers=default.role_markers if role_markers is None else role_markers,
            side_effects=default.side_effects.executor,
            journal_bytes=default.journal.max_bytes,
        )
        session.settings = self._settings
        session.journal.share(self.budget)
        session.oauth_journal.share(self.budget)
        return session

    def add(self, session: Session) -> bool:
        """Give the session an id, unless the server is full."""
        self.expire()
        if len(self._sessions) >= self.max_sessions:
            return False
        session.id = secrets.token_hex(16)
        self._sessions[session.id] = session, monotonic()
        return True

    def use(self, session_id: str) -> Session | None:
        """The session, which is thereby no longer idle."""
        self.expire()
        if session_id not in self._sessions:
            return None
        session = self._sessions.pop(session_id)[0]
        self._sessions[session_id] = session, monotonic()
        return session

    def delete(self, session_id: str) -> bool:
        if session_id not in self._sessions:
            return False
        self._sessions.pop(session_id)[0].close()
        return True

    def expire(self) -> None:
        now = monotonic()
        while self._sessions:
            session_id, (session, used_at) = next(iter(self._sessions.items()))
            if now - used_at < self.idle_s:
                return
            if session.open_replies or session.watchers:  # still streaming, or being followed
                del self._sessions[session_id]
                self._sessions[session_id] = session, monotonic()
            else:
                self.delete(session_id)

    def all(self) -> list[Session]:
        return [session for session, _ in self._sessions.values()]
