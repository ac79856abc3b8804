"""Intent lint (§2.2). An `error` blocks shaping and approval; a `style` finding only ever warns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kogen_control.common import Json
from kogen_control.formats.intent import Intent, Item, is_slug

# size: Brief paragraphs, Brief words, Acceptance items, Notes words
TIERS = {"small": (1, 90, 3, 250), "medium": (2, 200, 6, 400), "large": (3, 330, 10, 600)}
TITLE_CHARS, ITEM_WORDS, SENTENCE_WORDS, CODE_BLOCK_LINES, APPROACH_WORDS = 72, 25, 30, 15, 8

BANNED = (
    "ensure|ensures|ensuring|robust|robustly|seamless|seamlessly|leverage|leverages|leveraging|comprehensive|"
    "holistic|streamline|utilize|utilizes|facilitate|facilitates|delve|crucial|essential|various|properly|"
    "appropriate|appropriately|gracefully|correctly|etc|moreover|furthermore|additionally|overall|basically|"
    "actually|simply|really|very|meaningful|bounded|durable|authoritative|"
    "in order to|it is important|it's important|note that|a variety of|in terms of|as needed|and/or|best practice|"
    "best practices|plays a key role|not only|state of the art|end to end|end-to-end|as well as|make sure|take care|"
    "where appropriate|if needed|if necessary|at all times|in a way that|with respect to|the ability to"
)
HEDGES = (
    "should|may|might|could|ideally|possibly|probably|generally|typically|usually|"
    "try to|where possible|as much as possible"
)
ACTION_VERBS = (
    "add|advance|calculate|change|compare|compute|count|derive|extend|filter|handle|implement|keep|limit|map|move|"
    "normalize|parse|preserve|record|replace|return|route|run|schedule|shift|skip|store|update|use|validate|wrap"
)
OPEN_QUESTION = r"\b(?:TBD|TODO|FIXME)\b|\[\s*NEEDS CLARIFICATION|\?\?"
BRIEF_RULES = (
    ("list_in_brief", r"\s*(?:[-*+]|\d+[.)])\s", "the Brief cannot contain lists"),
    ("heading_in_brief", r"\s*#{1,6}\s", "the Brief cannot contain headings"),
    ("code_block_in_brief", r"\s*(?:```|~~~)", "the Brief cannot contain code blocks"),
)


class Lint(NamedTuple):
    rule: str
    message: str
    line: int | None = None
    item: str | None = None

    def __str__(self) -> str:
        return f"{self.rule} at line {self.line}: {self.message}" if self.line else f"{self.rule}: {self.message}"

    def warning(self) -> Json:
        return {"code": f"lint_{self.rule}", "item_ids": [self.item] if self.item else [], "message": self.message}


def errors(intent: Intent, slug: str) -> Iterator[Lint]:
    if not is_slug(slug):
        yield Lint("bad_slug", "slug must be 3 to 48 characters")
    if not intent.brief:
        yield Lint("missing_brief", "write the Brief as prose")
    for rule, pattern, message in BRIEF_RULES:
        if lines := [number for number, line in intent.sections["Brief"] if re.match(pattern, line)]:
            yield Lint(rule, message, lines[0])
    if intent.size not in TIERS:
        yield Lint("unknown_size", "size must be small, medium, or large")
    if not intent.items:
        yield Lint("acceptance_count", "Acceptance needs at least one item")
    if not intent.title.strip():
        yield Lint("missing_title", "title is required")
    if not 1 <= len(intent.domains) <= 4:
        yield Lint("domain_count", "declare between one and four domains")
    ids = intent.ids
    if len(set(ids)) < len(ids):
        yield Lint("duplicate_id", "Acceptance ids must be unique")
    if ids != [f"A{number}" for number in range(1, len(ids) + 1)]:
        yield Lint("sequential_ids", "Acceptance ids must be A1 through An in order")
    yield from filter(None, map(_verify_error, intent.items))
    if ids and not any(item.verify[:1] == ["test"] and item.kind == "test" for item in intent.items):
        yield Lint("no_change_item", "at least one Acceptance item must be a change item (test)")
    prose = [intent.title, intent.brief, intent.notes, *(item.text for item in intent.items)]
    if any(re.search(OPEN_QUESTION, _without_code(text), re.IGNORECASE) for text in prose):
        yield Lint("open_question", "remove TBD, TODO, FIXME, or unresolved question markers")


def _verify_error(item: Item) -> Lint | None:
    if not item.verify:
        return Lint("missing_verify", "every Acceptance item needs a Verify kind", item.line)
    first = item.verify[0]
    if first in ("example", "check"):
        return Lint("unsupported_verify_kind", f"{first} is not supported in core v1", item.verify_line)
    modifiers = item.verify[len(item.kind.split()) :]
    unknown = [word for word in modifiers if not re.fullmatch(r"integration|(?:domain|after)=\S+", word)]
    if first != "test" or unknown:
        word = unknown[0] if first == "test" else first
        return Lint("invalid_verify", f'unknown Verify word "{word}"', item.verify_line)
    return None


def style(intent: Intent, code_references: bool = False, shaping: bool = False) -> Iterator[Lint]:
    """The style findings of an Intent that has no errors."""
    counts = (
        ("brief_paragraphs", len(re.split(r"\n\s*\n", intent.brief)), "Brief paragraphs"),
        ("brief_too_long", len(intent.brief.split()), "Brief words"),
        ("too_many_items", len(intent.items), "Acceptance items"),
        ("notes_too_long", len(intent.notes.split()), "Notes words"),
    )
    for (rule, count, what), limit in zip(counts, TIERS[intent.size], strict=True):
        if count > limit:
            yield Lint(rule, f"{intent.size} Intents allow at most {limit} {what}")
    if len(intent.title) > TITLE_CHARS:
        yield Lint("title_too_long", f"title must be at most {TITLE_CHARS} characters")
    yield from _prose(intent.brief, None)
    for item in intent.items:
        if len(item.text.split()) > ITEM_WORDS:
            yield Lint("item_too_long", f"{item.id} exceeds {ITEM_WORDS} words", item=item.id)
        if _found(HEDGES, item.text):
            yield Lint("hedge", f"{item.id} contains a hedge; state an observable result", item=item.id)
        yield from _prose(item.text, item.id)
    blocks = re.findall(r"(?ms)^ *```[^\n]*\n(.*?)^ *```", intent.notes)
    if any(block.count("\n") > CODE_BLOCK_LINES for block in blocks):
        yield Lint("long_code_block", f"Notes code blocks must contain at most {CODE_BLOCK_LINES} lines")
    if code_references:
        text = "\n".join([intent.brief, intent.notes, *(item.text for item in intent.items)])
        for token in dict.fromkeys(re.findall(r"`((?:[A-Z]\w*\.)+[a-z_]\w*[?!]?/(?!\d+`)[^`\s]*)`", text)):
            yield Lint("malformed_ref", f'malformed code reference "{token}"; use Mod.fun/arity')
    approach = intent.notes.removeprefix("Approach:")
    stated = approach != intent.notes and len(approach.split()) >= APPROACH_WORDS and _found(ACTION_VERBS, approach)
    if shaping and not stated:
        message = "Notes must start with Approach: naming the code path (at least 8 words and an action verb)"
        yield Lint("missing_approach", message)


def _prose(text: str, item: str | None) -> Iterator[Lint]:
    where = item or "Brief"
    for phrase in _found(BANNED, text):
        yield Lint("banned_phrase", f'{where} contains banned phrase "{phrase}"', item=item)
    if any(len(sentence.split()) > SENTENCE_WORDS for sentence in re.split(r"(?<=[.!?])\s+", text)):
        yield Lint("sentence_too_long", f"{where} has a sentence over {SENTENCE_WORDS} words", item=item)


def _without_code(text: str) -> str:
    return re.sub(r"`[^`\n]*`", " ", text)


def _found(phrases: str, text: str) -> list[str]:
    text = _without_code(text).lower()
    return [
        phrase
        for phrase in phrases.split("|")
        if phrase in text and re.search(rf"(?<![a-z0-9_]){re.escape(phrase)}(?![a-z0-9_])", text)
    ]
