"""The strict YAML subset (§2.6). Scalars are strings, and only the first error is reported."""

import re
from typing import Any

MAX_BYTES = 1_048_576
MAX_DEPTH = 64
ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\", "/": "/"}

KEY = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^\s"'\[{#](?:(?! #).)*?)(?<! ) *:(?: +|$)""")
ITEM = re.compile(r"-(?: +|$)")
MARKER = re.compile(r"%|(?:---|\.\.\.)(?: |$)")
FLOW_SCALAR = re.compile(r"(?:(?! #)[^,\[\]{}])*")
FLOW_KEY = re.compile(r"(?:(?! #|:(?: |$))[^,\[\]{}])*")
BRACKETED = r"(?:[^,\[\]{}]|\[[^\]]*\]?|\{[^}]*\}?)*"


class YamlError(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(f"line {line}: {message}")
        self.line = line
        self.message = message


class Map(dict[str, Any]):
    """A mapping that remembers the line of each key."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[str, int] = {}


def load(data: bytes) -> Any:
    if len(data) > MAX_BYTES:
        raise YamlError(1, f"document exceeds the maximum size of {MAX_BYTES} bytes")
    if data.startswith(b"\xef\xbb\xbf"):
        raise YamlError(1, "leading UTF-8 BOM is not allowed")
    lines = [line.removesuffix("\r") for line in data.decode(errors="surrogateescape").split("\n")]
    lexical = _first_lexical_error(lines)
    try:
        value = _Parser(lines).document()
    except YamlError as error:
        raise (lexical if lexical and lexical.line <= error.line else error) from None
    if lexical:
        raise lexical
    return value


def _first_lexical_error(lines: list[str]) -> YamlError | None:
    for number, line in enumerate(lines, 1):
        if not line.isascii() and any("\udc80" <= char <= "\udcff" for char in line):
            return YamlError(number, "document is not valid UTF-8")
        if "\t" in line:
            return YamlError(number, "tab character: indent with spaces")
        if MARKER.match(line):
            return YamlError(number, "directives and document markers are not allowed")
    return None


class _Parser:
    """A cursor (`row`, `column`) over the lines. Between block nodes it rests on the first character of a line."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = [line.replace("\t", " ").rstrip(" ") for line in lines]
        self.row = 0
        self.column = 0
        self.skip_blanks()

    @property
    def line(self) -> str:
        return "" if self.ended else self.lines[self.row]

    @property
    def ended(self) -> bool:
        return self.row >= len(self.lines)

    @property
    def char(self) -> str:
        return self.line[self.column : self.column + 1]

    def error(self, message: str) -> YamlError:
        return YamlError(self.row + 1, message)

    def skip_blanks(self) -> None:
        """Move to the next character that is neither a space nor in a comment."""
        while not self.ended:
            while self.char == " ":
                self.column += 1
            if self.char and not (self.char == "#" and self.line[self.column - 1 : self.column] in ("", " ")):
                return
            self.row, self.column = self.row + 1, 0

    def document(self) -> Any:
        if self.ended:
            raise YamlError(1, "empty document")
        value = self.block(0)
        if not self.ended:
            raise self.error("unexpected indentation")
        return value

    def deeper(self, depth: int) -> int:
        if depth >= MAX_DEPTH:
            raise self.error(f"maximum nesting depth of {MAX_DEPTH} collections exceeded")
        return depth + 1

    def block(self, depth: int) -> Any:
        if ITEM.match(self.line, self.column):
            return self.sequence(self.deeper(depth))
        if KEY.match(self.line, self.column):
            return self.mapping(self.deeper(depth))
        return self.inline(depth)

    def mapping(self, depth: int) -> Map:
        found, indent = Map(), self.column
        while not self.ended and self.column >= indent:
            row, key = self.row, KEY.match(self.line, self.column)
            if self.column > indent or ITEM.match(self.line, self.column):
                raise self.error("unexpected indentation")
            if not key:
                self.inline(depth)
                raise YamlError(row + 1, "mapping key has no value")
            if key[1] == "<<":  # within a line, an alias outranks the merge key
                self.refuse_indicators(self.line[key.end() :])
            name = self.key(key[1])
            self.column = key.end()
            self.skip_blanks()
            value = self.inline(depth) if self.row == row else None
            if name in found:
                raise YamlError(row + 1, f'duplicate key "{name}"')
            if value is None:
                if self.ended or self.column <= indent:
                    raise YamlError(row + 1, "mapping key has no value")
                value = self.block(depth)
            found[name], found.lines[name] = value, row + 1
        return found

    def sequence(self, depth: int) -> list[Any]:
        found, indent = [], self.column
        while not self.ended and self.column >= indent:
            item = ITEM.match(self.line, self.column)
            if self.column > indent or not item:
                raise self.error("unexpected indentation")
            row, self.column = self.row, item.end()
            self.skip_blanks()
            if self.ended or self.column <= indent:
                raise YamlError(row + 1, "list item has no value")
            if self.row == row and ITEM.match(self.line, self.column):
                raise self.error("list item in a value position")
            found.append(self.block(depth))
        return found

    def key(self, written: str) -> str:
        if written[0] in "\"'":
            return self.quoted()
        self.refuse_indicators(written)
        if written == "<<":
            raise self.error("YAML merge key `<<` is not allowed")
        return written

    def refuse_indicators(self, scalar: str) -> None:
        if scalar.startswith(("|", ">")):
            raise self.error("anchors, aliases, tags, and block scalars are not allowed")
        if scalar.startswith(("&", "*", "!")):
            raise self.error("anchors, aliases, and tags are not allowed")

    def plain(self, scalar: str) -> str:
        self.refuse_indicators(scalar)
        if ": " in scalar:
            raise self.error(f'unquoted `: ` inside a value: "{scalar}"')
        if ITEM.match(scalar):
            raise self.error("list item in a value position")
        return scalar

    def inline(self, depth: int) -> Any:
        """A value that ends its line."""
        value: Any
        if self.char in "[{":
            value, trailing = self.whole_flow(depth), "trailing text after flow collection"
        elif self.char in "\"'":
            value, trailing = self.quoted(), "text after closing quote"
        else:
            value, trailing = self.plain(self.line[self.column :].partition(" #")[0].rstrip(" ")), ""
            self.column = len(self.line)
        row = self.row
        self.skip_blanks()
        if self.row == row:
            raise self.error(trailing)
        return value

    def quoted(self) -> str:
        line, quote = self.line, self.char
        index, parts = self.column + 1, list[str]()
        while index < len(line):
            char, following = line[index], line[index + 1 : index + 2]
            if char == quote == following == "'":
                index += 1
            elif char == quote:
                self.column = index + 1
                return "".join(parts)
            elif char == "\\" and quote == '"' and following:
                if following == "u":
                    raise self.error("Unicode escape \\u is not supported")
                if following not in ESCAPES:
                    raise self.error(f"unsupported escape \\{following}")
                char, index = ESCAPES[following], index + 1
            parts.append(char)
            index += 1
        raise self.error("unterminated quoted string")

    def whole_flow(self, depth: int) -> Any:
        """A collection that never closes is at fault on its first line, whatever it swallowed after that."""
        row, column = self.row, self.column
        try:
            return self.flow(depth)
        except YamlError as error:
            rest = "".join(self.lines[row:])[column:]
            unclosed = sum(map(rest.count, "[{")) > sum(map(rest.count, "]}"))
            if self.ended or (error.line > row + 1 and unclosed):
                raise YamlError(row + 1, "unterminated flow collection") from None
            raise

    def flow(self, depth: int) -> Any:
        depth = self.deeper(depth)
        closer = "]" if self.char == "[" else "}"
        found: Any = [] if closer == "]" else Map()
        self.step()
        while self.char != closer:
            if closer == "]":
                found.append(self.flow_value(depth))
            else:
                self.flow_pair(found, depth)
            self.skip_blanks()
            if self.char == ",":
                self.step()
            elif self.char != closer:
                raise self.malformed()
        self.column += 1
        return found

    def step(self) -> None:
        self.column += 1
        self.skip_blanks()

    def malformed(self) -> YamlError:
        return self.error(f"malformed flow collection near {self.line[self.column :]}")

    def flow_pair(self, found: Map, depth: int) -> None:
        number = self.row + 1
        name = self.quoted() if self.char in ('"', "'") else self.key(self.flow_text(FLOW_KEY))
        self.skip_blanks()
        if self.char != ":":
            raise self.malformed()
        self.step()
        if self.char in (",", "}"):
            raise YamlError(number, "mapping key has no value")
        value = self.flow_value(depth)
        if name in found:
            raise YamlError(number, f'duplicate key "{name}"')
        found[name], found.lines[name] = value, number

    def flow_value(self, depth: int) -> Any:
        if self.char in ("[", "{"):
            return self.flow(depth)
        if self.char in ('"', "'"):
            return self.quoted()
        return self.plain(self.flow_text(FLOW_SCALAR))

    def flow_text(self, pattern: re.Pattern[str]) -> str:
        start, match = self.column, pattern.match(self.line, self.column)
        if not match or not match[0]:
            raise self.malformed()
        self.column = match.end()
        if self.char in ("[", "{") and (whole := re.match(BRACKETED, self.line[start:])):
            raise self.error(f'quote "{whole[0].rstrip(" ")}": brackets inside a flow collection')
        return match[0].rstrip(" ")
