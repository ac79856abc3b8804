"""Reading a Responses request. Any JSON may arrive, so nothing here assumes a shape."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

KOGEN_ROLE_MARKERS: Mapping[str, str] = {
    "test_auditor": "You are Kogen's acceptance test auditor.",
    "requirement_auditor": "You are Kogen's requirement auditor.",
    "shaper": "You are Kogen Intent shaper.",
    "planner": "one-shot implementation plan for a cheaper coding agent",
    "builder": "You are Kogen's builder.",
}
UNKNOWN_ROLE = "unknown"
SYSTEM_ROLES = ("developer", "system")
TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_TEXT_FIELDS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "function_call_output": "output",
    "custom_tool_call_output": "output",
}


def field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def input_items(body: Any) -> list[Any]:
    """`input` without its `additional_tools` items. A string is one user message."""
    given = field(body, "input")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    return [item for item in listed(given) if type(item) is not dict or item.get("type") != "additional_tools"]


def item_texts(items: Iterable[Any]) -> str:
    """The items' message texts, tool arguments and tool outputs, joined by newlines."""
    texts = []
    for item in items:
        if not isinstance(item, dict):
            continue
        content = item.get("content")
        if isinstance(content, str):
            texts.append(content)
        elif content:
            texts += [text for part in listed(content) if isinstance(text := field(part, "text"), str)]
        if isinstance(kind := item.get("type"), str) and (name := _TEXT_FIELDS.get(kind)) in item:
            value = item[name]
            texts.append(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    return "\n".join(texts)


def instructions(body: Any) -> str:
    given = field(body, "instructions")
    return given if isinstance(given, str) else ""


def system_items(items: list[Any]) -> list[Any]:
    return [item for item in items if type(item) is dict and item.get("role") in SYSTEM_ROLES]


def system_prompt(body: Any) -> str:
    """`instructions`, then the texts of developer and system items."""
    return "\n".join(filter(None, [instructions(body), item_texts(system_items(input_items(body)))]))


def tool_names(body: Any) -> list[str]:
    """Sorted names from `tools` and from `additional_tools` items."""
    holders = [body, *(item for item in listed(field(body, "input")) if field(item, "type") == "additional_tools")]
    names = (field(tool, "name") for holder in holders for tool in listed(field(holder, "tools")))
    return sorted(name for name in names if isinstance(name, str))


def callable_tool_names(body: Any) -> list[str] | None:
    """The tools that `tool_choice` restricts the model to, or None when it names no such set."""
    choice = field(body, "tool_choice")
    if choice == "none":
        return []
    tools = listed(field(choice, "tools"))
    if field(choice, "type") != "allowed_tools" or field(choice, "mode") not in ("auto", "required") or not tools:
        return None
    names = [field(tool, "name") for tool in tools if field(tool, "type") == "function"]
    return sorted(names) if len(names) == len(tools) and all(name and isinstance(name, str) for name in names) else None


def item_type(item: Any) -> Any:
    return item.get("type", "message") if isinstance(item, dict) else None


def is_user_message(item: Any) -> bool:
    return isinstance(item, dict) and (item.get("role"), item.get("type", "message")) == ("user", "message")


def pack_headers(raw_headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    """Headers as one string of bytes: a journal keeps tens of thousands of them."""
    return b"\n".join(map(b":".join, raw_headers))


def unpack_headers(packed: bytes) -> dict[str, str]:
    headers: dict[str, str] = {}
    for line in filter(None, packed.decode(errors="replace").split("\n")):
        name, _, value = line.partition(":")
        name = name.lower()
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


class Roles:
    """Finds the role whose marker a system prompt holds."""

    def __init__(self, markers: Mapping[str, str]) -> None:
        self._markers = markers
        self._last: tuple[str, str | None] = ("", None)  # a client sends the same long prompt turn after turn

    def marked_in(self, text: str) -> str | None:
        if not text:
            return None
        if text != self._last[0]:
            self._last = text, next((role for role, marker in self._markers.items() if marker in text), None)
        return self._last[1]


class ModelRequest:
    """A request as script conditions see it. What only some conditions need is derived when one asks."""

    __slots__ = ("_history", "_text", "body", "earlier", "fresh", "items", "packed_headers", "role", "turn")

    def __init__(self, body: Any, packed_headers: bytes, roles: Roles) -> None:
        self.body = body
        self.packed_headers = packed_headers
        self.items = items = input_items(body)
        system = system_items(items)
        self.role = roles.marked_in(instructions(body)) or roles.marked_in(item_texts(system)) or UNKNOWN_ROLE
        self.fresh = len(items) - len(system) == 1 and any(map(is_user_message, items))
        self.turn: int | None = 1 if self.fresh else None
        self.earlier: Callable[[], list[Any]] | None = None  # what `previous_response_id` stands for
        self._history: list[Any] | None = None
        self._text: str | None = None

    @property
    def history(self) -> list[Any]:
        if self._history is None:
            self._history = self.earlier() + self.items if self.earlier else self.items
        return self._history

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = item_texts(self.history)
        return self._text

    @property
    def last_output(self) -> str | None:
        return self._last_text(lambda item: item_type(item) in TOOL_OUTPUTS)

    @property
    def last_user(self) -> str | None:
        return self._last_text(is_user_message)

    def _last_text(self, wanted: Callable[[Any], bool]) -> str | None:
        return next((item_texts([item]) for item in reversed(self.history) if wanted(item)), None)
