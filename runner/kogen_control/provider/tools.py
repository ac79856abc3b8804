"""The tools that a model may call (§4.7). `finish` belongs to the builder's loop (§3.6)."""

import os
import re
from collections.abc import Collection

from kogen_control.common import Json, inside, read, scaled, sha256, write
from kogen_control.custody.environment import which
from kogen_control.custody.site import Site
from kogen_control.provider import budget, prompts
from kogen_control.provider.credentials import redact
from kogen_control.provider.sse import Call

SHAPER_TOOLS = ("read", "search", "write")
SHELL_TOOLS = ("shell", "finish", "tool_output")
DIRECT_TOOLS = ("read", "search", "edit", "write", *SHELL_TOOLS)

SHELL_DEADLINE_MS = 120_000
READ_LIMIT_DEFAULT, READ_LIMIT_MAX = 200, 400
OVERWRITE_LINE_CAP = 200
SHAPER_WRITE_BYTES = 200_000
NOT_ALLOWED = "ERROR (tool_not_allowed): This stage does not allow the requested tool."
INVALID_ARGUMENTS = "ERROR (invalid_arguments): Tool arguments do not match the schema."
PARAMETERS = {tool["name"]: tool["parameters"] for tool in prompts.TOOLS}


class Refusal(Exception):
    """Its text is the tool's result."""


class Toolbox:
    """`scope` is the shaper's two files; `protected` is a Build's manifest."""

    def __init__(
        self, site: Site, allowed: tuple[str, ...], scope: Collection[str] = (), protected: Collection[str] = ()
    ) -> None:
        self.site = site
        self.root = os.path.realpath(site.folder)
        self.allowed = allowed
        self.scope = scope
        self.protected = protected

    def run(self, call: Call) -> str:
        if call.name not in self.allowed:
            return NOT_ALLOWED
        named = PARAMETERS[call.name]["properties"]  # any other argument is ignored
        arguments = {key: value for key, value in call.arguments.items() if key in named and value is not None}
        if not _fits(call.name, arguments):
            return INVALID_ARGUMENTS
        try:
            result: bytes = getattr(self, f"_{call.name}")(arguments)
        except Refusal as refusal:
            return str(refusal)
        except OSError as problem:
            return f"ERROR: {problem.strerror}."
        text = budget.as_utf8(redact(result))
        handle = sha256(text)
        tokens = arguments.get("tool_result_tokens", self.site.project.config.tool_result_tokens)
        shown = budget.bounded(text, handle, tokens, arguments.get("output_offset", 0), arguments.get("output_limit"))
        if shown != text:
            write(f"{self.site.run_dir}/logs/tool-result-{handle}.log", text, 0o600)
        return shown.decode()

    def _resolve(self, path: str) -> tuple[str, str]:
        """The real path, and its name in the worktree."""
        real = os.path.realpath(os.path.join(self.root, path))
        if not inside(real, self.root):
            raise Refusal("Path escapes the worktree.")
        return real, os.path.relpath(real, self.root)

    def _text(self, real: str) -> str:
        data = read(real) if os.path.isfile(real) else None
        if data is None:
            raise Refusal("ERROR: File does not exist.")
        if b"\0" in data or not budget.is_utf8(data):
            raise Refusal("ERROR: File is binary or is not UTF-8 text.")
        return data.decode()

    def _private_file(self, name: str, text: str) -> str:
        """Content reaches a child through a file, never through argv (§5.1)."""
        path = self.site.private_path(name)
        write(path, text.encode(errors="replace"), 0o600)
        return path

    def _shell(self, arguments: Json) -> bytes:
        script = self._private_file("shell.sh", arguments["cmd"])
        result = self.site.run("shell", ["sh", script], scaled(SHELL_DEADLINE_MS))
        status = b"timed out after 120 seconds\n" if result.timed_out else b"exit %d\n" % (result.exit_status or 0)
        log = read(result.log)
        if log is None:
            return b"[process log unavailable; captured tail may be incomplete]\n" + status
        if budget.is_utf8(log) or result.timed_out:
            return status + budget.as_utf8(redact(log))
        return budget.as_utf8(redact(log)) + b"\n" + status

    def _read(self, arguments: Json) -> bytes:
        real, name = self._resolve(arguments["path"])
        offset, limit = max(arguments.get("offset", 1), 1), arguments.get("limit", READ_LIMIT_DEFAULT)
        if not 1 <= limit <= READ_LIMIT_MAX:
            raise Refusal("ERROR: limit must be between 1 and 400.")
        lines = self._text(real).removesuffix("\n").split("\n")
        shown = [f"{number}: {line}" for number, line in enumerate(lines[offset - 1 : offset - 1 + limit], offset)]
        more = [f"[continue with offset={offset + limit}]"] if offset + limit <= len(lines) else []
        return os.fsencode("\n".join([f"{name}:", *shown, *more]))

    def _search(self, arguments: Json) -> bytes:
        _, name = self._resolve(arguments.get("path", "."))
        pattern = self._private_file("search.pattern", arguments["pattern"] + "\n")
        ripgrep = ["rg", "--no-config", "--hidden", "--glob=!.git", "--sort=path", "--no-heading", "-Hn"]
        program = ripgrep if which("rg", self.site.env) else ["grep", "-rHnIE", "--exclude-dir=.git"]
        result = self.site.run("search", [*program, "-f", pattern, "--", name])
        return re.sub(rb"(?m)^\./", b"", read(result.log) or b"") or b"No matches."

    def _writable(self, path: str) -> tuple[str, str]:
        real, name = self._resolve(path)
        if self.scope and name not in self.scope:
            allowed = ", ".join(self.scope)
            raise Refusal(f"ERROR: Write target is outside the shaper's two-file scope. Allowed paths: {allowed}.")
        if name in self.protected:
            raise Refusal(f"ERROR: {name} is approved and protected; change the implementation instead.")
        return real, name

    def _write(self, arguments: Json) -> bytes:
        real, name = self._writable(arguments["path"])
        data = arguments["content"].encode(errors="replace")
        if self.scope and len(data) > SHAPER_WRITE_BYTES:
            raise Refusal(f"ERROR: Content is larger than {SHAPER_WRITE_BYTES} bytes.")
        if not self.scope and os.path.isfile(real) and len((read(real) or b"").splitlines()) > OVERWRITE_LINE_CAP:
            raise Refusal(f"ERROR: {name} has more than {OVERWRITE_LINE_CAP} lines; use edit.")
        _replace(real, data)
        return os.fsencode(f"Wrote {name}.")

    def _edit(self, arguments: Json) -> bytes:
        real, name = self._writable(arguments["path"])
        text, old = self._text(real), arguments["old_text"]
        if not old or text.count(old) != 1:
            raise Refusal("ERROR: old_text must occur exactly once in the file.")
        _replace(real, text.replace(old, arguments["new_text"]).encode(errors="replace"))
        return os.fsencode(f"Edited {name}.")

    def _tool_output(self, arguments: Json) -> bytes:
        path = f"{self.site.run_dir}/logs/tool-result-{arguments['handle']}.log"
        regular = re.fullmatch(r"[0-9a-f]{64}", arguments["handle"]) and os.path.isfile(path)
        data = read(path) if regular and not os.path.islink(path) else None
        if data is None:
            raise Refusal("ERROR: Unknown or unavailable tool-output handle.")
        return data


def _replace(path: str, data: bytes) -> None:
    write(path, data, os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o644)


def _fits(tool: str, arguments: Json) -> bool:
    kinds = {key: str if schema["type"] == "string" else int for key, schema in PARAMETERS[tool]["properties"].items()}
    return (
        all(type(value) is kinds[key] for key, value in arguments.items())
        and all(key in arguments for key in PARAMETERS[tool]["required"])
        and "\0" not in arguments.get("path", "")
        and min(arguments.get("output_offset", 0), arguments.get("output_limit", 0)) >= 0
        and 128 <= arguments.get("tool_result_tokens", 128) <= 100_000
    )
