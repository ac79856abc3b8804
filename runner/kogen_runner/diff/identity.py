"""Takes identity out of what an implementation did: all that must differ between two runs of the same program."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

_SHORTEST_ID = 8  # A shorter one could turn up by chance.
_RANDOM_LENGTHS = (16, 32, 36)  # Of 8 or 16 random bytes in hex, and of a UUID. Hashes of content have others.
_HEX = r"(?<![0-9A-Za-z])[0-9a-f]{7,64}(?![0-9A-Za-z])"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

_ID_FIELDS = {
    "commit": ("commit", "candidate_commit", "approval_commit", "base_sha", "expected_parent"),
    "key": ("prompt_cache_key", "cache_key", "session-id", "session_id", "setup_key"),
    "thread": ("thread-id", "thread_id", "conversation_id"),
    "nonce": ("state", "nonce", "code", "code_challenge", "device_code"),
}
_KIND_OF_FIELD = {name: kind for kind, names in _ID_FIELDS.items() for name in names}
_VARYING_FIELD = re.compile(r"ts|(?:.*_)?(?:at|pid)|(?!(?:budget|wait|timeout)_ms).*_ms")
_VARYING_TEXT = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)", "<time>"),
        (r"(_ms=|\bexpires=)\d+", r"\1<time>"),
        (r"\b\d+ ms\b", "<time> ms"),
        (r", \d+[smh](?:\d\dm)? \(Build ", ", <time> (Build "),
        (r"\bpid \d+", "pid <pid>"),
    )
]
_TIMING_LINE = re.compile(r"  (?:model time|gate): ")


class Identities:
    """Gives each id a number of its kind where it first appears, so that the same id reads the same everywhere."""

    def __init__(self, places: dict[str, str]) -> None:
        self._names = {text: f"<{name}>" for text, name in places.items() if text}
        self._kinds: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._pattern: re.Pattern[str] | None = None

    def learn(self, kind: str, ids: Iterable[Any]) -> None:
        for one in ids:
            if isinstance(one, str) and len(one) >= _SHORTEST_ID:
                self._kinds.setdefault(one, kind)
                self._pattern = None

    def learn_fields(self, value: Any) -> None:
        """Learns the ids that stand in fields of well-known names."""
        for key, inner in value.items() if isinstance(value, dict) else ():
            if key in _KIND_OF_FIELD and isinstance(inner, str) and (key != "code" or "grant_type" in value):
                self.learn(_KIND_OF_FIELD[key], [inner])
        for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            self.learn_fields(inner)

    def _name(self, found: re.Match[str]) -> str:
        text = whole = found[0]
        if text not in self._names and text not in self._kinds:
            whole = next((one for one in self._kinds if one.startswith(text)), text)
            if whole not in self._kinds and len(text) not in _RANDOM_LENGTHS:
                return text
        if whole not in self._names:
            self._counts[kind := self._kinds.setdefault(whole, "id")] += 1
            self._names[whole] = f"<{kind} {self._counts[kind]}>"
        return self._names[whole] if text == whole else f"{self._names[whole][:-1]}, first {len(text)}>"

    def text(self, text: str) -> str:
        if self._pattern is None:
            known = sorted((one for one in {*self._names, *self._kinds} if not re.fullmatch(_HEX, one)), key=len)
            self._pattern = re.compile("|".join([*map(re.escape, reversed(known)), _UUID, _HEX]))
        text = self._pattern.sub(self._name, text)
        for pattern, replacement in _VARYING_TEXT:
            text = pattern.sub(replacement, text)
        return re.sub(r"\d[\d.hms]*(?: m?s\b)?|<time> ms", "<time>", text) if _TIMING_LINE.match(text) else text

    def value(self, value: Any) -> Any:
        """Keys are visited in sorted order, so that the order in which a side writes them changes no number."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(inner) for inner in value]
        if not isinstance(value, dict):
            return value
        done = {key: "<varies>" if _varies(key, value) else self.value(value[key]) for key in sorted(value)}
        return {self.text(key): done[key] for key in value}


def _varies(key: str, fields: dict[str, Any]) -> bool:
    """A time, a pid, or a delay with jitter in it."""
    if key == "delay_ms" and (fields.get("event") == "landing_retry" or fields[key] == 0):
        return False
    return type(fields[key]) in (int, float) and bool(_VARYING_FIELD.fullmatch(key))
