"""The edits that Kogen itself makes to a shaped Intent (§3.2.3 steps 1 and 6), and the shaper's concerns (§3.2.6)."""

import re

from kogen_control.formats.intent import Intent
from kogen_control.formats.lint import ACTION_VERBS, APPROACH_WORDS


def normalise(draft: bytes, request: bytes) -> bytes:
    """Give the Notes their `Approach: `, and end the Intent with the request's exact bytes. It is idempotent."""
    text = re.split(rb"(?m)(?:^\r?\n)?^[ \t]*## Request[ \t\r]*$", draft, maxsplit=1)[0]
    text = re.sub(rb"(?ms)(^[ \t]*## Notes[ \t\r]*\n\s*)(.*?)(?=^[ \t]*## |\Z)", _with_approach, text, count=1)
    return text + (b"\n" if text.endswith(b"\n") else b"\n\n") + b"## Request\n" + request


def _with_approach(section: re.Match[bytes]) -> bytes:
    heading, notes = section.groups()
    words = notes.lower().split()
    if label := re.match(rb"(?i)approach:[ \t]*", notes):
        notes = b"Approach: " + notes[label.end() :]
    elif len(words) >= APPROACH_WORDS and words[0] in ACTION_VERBS.encode().split(b"|"):
        notes = b"Approach: " + notes
    return heading + notes


def reclassify(intent: Intent, kinds: dict[str, str]) -> bytes:
    """The Intent with the Verify kind of some items changed."""
    lines = intent.data.split(b"\n")
    for item in intent.items:
        if item.id in kinds and item.verify_line:
            line = lines[item.verify_line - 1]
            lines[item.verify_line - 1] = re.sub(rb"test(\s+keep\b)?", kinds[item.id].encode(), line, count=1)
    return b"\n".join(lines)


def concerns(text: str) -> list[str]:
    blocks = re.findall(r"(?m)^[ \t]*Concerns:[ \t\r]*\n((?:[ \t]*- .*(?:\n|\Z))+)", text)
    return [line.strip()[2:].strip() for block in blocks for line in block.splitlines() if line.strip()[2:]]
