"""The command tree and the argument grammar (§1.2, §1.3), and the help pages (§1.4)."""

import os

PROJECT = ("--project", "--origin", "--base")
BOOLEANS = ("--json", "--watch", "--force", "--detach")
PROVIDERS = ("chatgpt", "grok")
GROUPS = ("intent", "queue", "provider")

# path: (required positionals, optional positionals, options)
TREE: dict[str, tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]] = {
    "status": ((), ("<slug>",), ("--watch", "--json", *PROJECT)),
    "intent shape": (("<slug>", "<file|->"), (), PROJECT),
    "intent approve": (("<slug>",), ("<hash>",), ("--by", *PROJECT)),
    "intent remove": (("<slug>",), (), ("--force", *PROJECT)),
    "queue start": ((), (), ("--detach", *PROJECT)),
    "queue stop": ((), (), PROJECT),
    "provider list": ((), (), ()),
    "provider login": (("<provider>",), (), ()),
    "provider logout": (("<provider>",), (), ()),
    "provider use": (("<provider>",), (), ("--as", "--project")),
    "version": ((), (), ()),
}

MOVED_PREFIXES = {
    "build show": "kogen status <slug>",
    "build": "kogen queue start (approved Intents build from the queue)",
    "report": "kogen status <slug>",
    "approve": "kogen intent approve <slug> <hash>",
    "reconcile": "kogen status (crash recovery is automatic in status and queue start)",
    "intent check": "kogen intent approve <slug> (prints the review card and check results)",
    "intent close": "kogen intent remove <slug>",
    "--version": "kogen version",
}
MOVED_FLAGS = {
    "--task-file": "kogen intent shape <slug> <file>",
    "--yes": "kogen intent approve <slug> <hash>",
    "--borrow": "kogen provider login chatgpt for a Kogen-owned login",
    "--recipe": "build.recipe in .kogen/project.yaml",
    "--model": "build.roles.builder.model in .kogen/project.yaml",
    "--effort": "build.roles.builder.effort in .kogen/project.yaml",
    "--as": "kogen provider use chatgpt --as <label> --project <checkout>",
}


class Answer(Exception):
    """The whole reply to a call that runs no command: a help page, a moved form or a usage error."""

    def __init__(self, text: str, code: int) -> None:
        self.text = text
        self.code = code


class Command:
    def __init__(self, path: str, arguments: list[str], options: dict[str, str]) -> None:
        self.path = path
        self.arguments = arguments
        self.options = options


def page(path: str) -> str:
    """The spec's page from the folder that `KOGEN_CONTROL_HELP` names, or else a usage line for each command."""
    if folder := os.environ.get("KOGEN_CONTROL_HELP"):
        with open(f"{folder}/{'-'.join(['kogen', *path.split()])}.txt", encoding="utf-8") as file:
            return file.read()
    lines = []
    for name, (required, optional, options) in TREE.items():
        if name.startswith(path):
            extras = [*optional, *(option if option in BOOLEANS else f"{option} <value>" for option in options)]
            lines.append(" ".join(["Usage: kogen", name, *required, *(f"[{extra}]" for extra in extras)]) + "\n")
    return "".join(lines)


def usage(path: str, message: str) -> Answer:
    return Answer(f"{f'kogen {path}'.strip()}: {message}\n\n{page(path)}", 2)


def parse(argv: list[str]) -> Command:
    if message := moved(argv):
        raise Answer(f"kogen: moved: use {message}\n", 2)
    path = command_path(argv)
    command = split_options(path, argv[len(path.split()) :])
    required, optional, _ = TREE[path]
    if len(command.arguments) < len(required):
        raise usage(path, f"missing {required[len(command.arguments)]}")
    if surplus := command.arguments[len(required) + len(optional) :]:
        raise usage(path, f"unexpected argument '{surplus[0]}'")
    check_values(command)
    return command


def moved(argv: list[str]) -> str | None:
    for form, message in MOVED_PREFIXES.items():
        if argv[: len(form.split())] == form.split():
            return message
    flags = {token.partition("=")[0] for token in argv}
    if argv[:1] == ["provider"]:
        flags.discard("--as")
    return next((message for flag, message in MOVED_FLAGS.items() if flag in flags), None)


def command_path(argv: list[str]) -> str:
    if argv in ([], ["help"]):
        raise Answer(page(""), 0)
    first = argv[0]
    if first == "help":
        raise Answer(f"kogen help: unexpected argument '{argv[1]}'\n\n{page('')}", 2)
    if first in ("status", "version"):
        return first
    if first not in GROUPS:
        raise usage("", f"unknown command '{first}'")
    if len(argv) == 1:
        raise Answer(page(first), 0)
    if f"{first} {argv[1]}" not in TREE:
        raise usage(first, f"unknown command '{argv[1]}'")
    return f"{first} {argv[1]}"


def split_options(path: str, tokens: list[str]) -> Command:
    command = Command(path, [], {})
    while tokens:
        token, *tokens = tokens
        name, attached, value = token.partition("=")
        if token == "--":
            command.arguments += tokens
            break
        if token == "-" or not token.startswith("-"):
            command.arguments.append(token)
            continue
        if name in BOOLEANS and attached:
            raise usage(path, f"{name} takes no value")
        if name not in TREE[path][2]:
            raise usage(path, f"unknown option '{name}'")
        if name not in BOOLEANS and not attached:
            if not tokens or tokens[0].startswith("--"):
                raise usage(path, f"{name} needs a value")
            value, *tokens = tokens
        command.options[name] = value
    return command


def check_values(command: Command) -> None:
    path, arguments, options = command.path, command.arguments, command.options
    if path.startswith("provider") and arguments and arguments[0] not in PROVIDERS:
        raise usage(path, f"unknown provider '{arguments[0]}' (supported: chatgpt, grok)")
    if path == "intent approve" and len(arguments) == 2:
        prefix = arguments[1]
        if not 6 <= len(prefix) <= 64 or prefix.strip("0123456789abcdef"):
            raise usage(path, "<hash> must be 6 to 64 lowercase hex characters")
    if "--watch" in options and "--json" in options:
        raise usage(path, "--watch and --json can't be combined")
    if path == "provider use" and "--as" not in options:
        raise usage(path, "missing --as <label>")
