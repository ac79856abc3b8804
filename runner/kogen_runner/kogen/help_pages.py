"""The row generators that walk a suite's help pages (§1.4)."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from kogen_runner.suite.folder import read_text

Row = dict[str, Any]

_GROUPS = (["intent"], ["provider"], ["queue"])
_POSITIONALS = {
    "intent approve": ["greet"],
    "intent remove": ["greet"],
    "intent shape": ["greet", "-"],
    "provider login": ["grok"],
    "provider logout": ["grok"],
    "provider use": ["grok", "--as", "default"],
    "status": ["greet"],
}
_NO_LOGIN = "Selected account default has no saved login; run kogen provider login <provider> to sign in"


def _pages(folder: Path) -> list[tuple[Path, list[str]]]:
    return [(path, path.stem.split("-")[1:]) for path in sorted(folder.glob("*.txt"), key=lambda path: path.name)]


def _page_rows(data: Path) -> list[Row]:
    return [{"page": p.name, "words": words, "label": " ".join(words) or "top"} for p, words in _pages(data / "help")]


def _row(argv: list[str], status: int, stdout: str) -> Row:
    return {"label": " ".join(["kogen", *argv]), "argv": argv, "exit": status, "stdout": stdout}


def _route_rows(data: Path) -> list[Row]:
    rows = []
    for path, words in _pages(data / "v1.2" / "help"):
        page, command = read_text(path), " ".join(words)
        if not words:
            rows += [
                _row([], 0, page),
                _row(["help"], 0, page),
                _row(["--help"], 2, f"kogen: unknown command '--help'\n\n{page}"),
                _row(["help", "status"], 2, f"kogen help: unexpected argument 'status'\n\n{page}"),
            ]
        elif words in _GROUPS:
            rows.append(_row(words, 0, page))
        else:
            argv = [*words, *_POSITIONALS.get(command, []), "--conformance-unknown"]
            rows.append(_row(argv, 2, f"kogen {command}: unknown option '--conformance-unknown'\n\n{page}"))
    return rows and [
        *rows,
        _row(["provider", "list"], 0, "chatgpt: not signed in\ngrok: not signed in\n"),
        _row(["provider", "logout", "grok"], 0, "grok:default signed out locally\n"),
        _row(["provider", "use", "grok", "--as", "default"], 4, f"provider/login: {_NO_LOGIN}\n"),
    ]


GENERATORS: dict[str, Callable[[Path], list[Row]]] = {"help_pages": _page_rows, "help_pages_v1_2": _route_rows}
