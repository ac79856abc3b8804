"""The globs of §2.5.2: `**/`, `**`, `*`, `?`, `[..]` and `{a,b}`. Dotfiles match, and a trailing `/` is a subtree."""

import re
from functools import cache

TOKEN = r"(?s)\*\*/|\*\*|\[[^\]]+\]|\{[^{}]*\}|."
WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_literal(pattern: str) -> bool:
    return not pattern.endswith("/") and not set("*?[{") & set(pattern)


def matches(pattern: str, path: str) -> bool:
    return bool(_compiled(pattern).fullmatch(path))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(_translate(pattern) + (".+" if pattern.endswith("/") else ""), re.DOTALL)


def _translate(pattern: str) -> str:
    parts = []
    for token in re.findall(TOKEN, pattern):
        if token in WILDCARDS:
            parts.append(WILDCARDS[token])
        elif len(token) == 1:
            parts.append(re.escape(token))
        elif token[0] == "{":
            parts.append("(?:" + "|".join(map(_translate, token[1:-1].split(","))) + ")")
        else:
            parts.append(_character_class(token[1:-1]))
    return "".join(parts)


def _character_class(body: str) -> str:
    negated = len(body) > 1 and body[0] in "!^"
    spans = [(low, high or low) for low, high in re.findall(r"(?s)(.)(?:-(.))?", body[negated:])]
    members = "".join(f"{re.escape(low)}-{re.escape(high)}" for low, high in spans if low <= high)
    return f"[^/{members}]" if negated else f"(?!/)[/{members}]"
