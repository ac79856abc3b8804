"""The kinds of value that the case format is made of. Each refuses a bad one when the case is loaded."""

import base64
import binascii
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

import msgspec

from kogen_fake import matchers
from kogen_fake.validation import convert

T = TypeVar("T")

OneOrMany = str | list[str]
Text = str | list[str]
"""A string, or lines that are joined and ended with a newline."""
Folder = Literal["checkout", "origin", "home", "case", "tmp", "nowhere"]
Seconds = Annotated[float, msgspec.Meta(ge=0)]
Octal = Annotated[str, msgspec.Meta(pattern=r"^[0-7]{3,4}$")] | Annotated[int, msgspec.Meta(ge=100, le=7777)]
"""A file mode's digits: "755" and 755 are the same."""


class Strict(msgspec.Struct, forbid_unknown_fields=True):
    """Base of everything in a case: an unknown key is an error, never a check that does not run."""


def many(value: T | list[T] | None) -> list[T]:
    return [] if value is None else value if isinstance(value, list) else [value]


def joined(text: Text) -> str:
    return text if isinstance(text, str) else "".join(f"{line}\n" for line in text)


def mode_bits(mode: Octal | None) -> int | None:
    if set(str(mode)) & set("89"):
        raise ValueError(f"the mode {mode} is not octal digits")
    return None if mode is None else int(str(mode), 8)


class Checked:
    """A JSON value with rules of its own. `shape` is its type in the JSON Schema."""

    shape: ClassVar[Any] = Any

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        self.typed = convert(raw, self.shape)


class Matcher(Checked):
    def __init__(self, raw: Any) -> None:
        matchers.validate(raw)
        self.raw = raw


class Regex(Checked):
    shape = str

    def __init__(self, raw: Any) -> None:
        super().__init__(raw)
        for pattern in many(raw):
            matchers.validate_regex(pattern)


class Regexes(Regex):
    shape: ClassVar[Any] = OneOrMany


class Lines(Checked):
    """Lines that are each exact, or a `~regex`."""

    shape = list[str]

    def __init__(self, raw: Any) -> None:
        super().__init__(raw)
        for line in raw:
            if line.startswith("~"):
                matchers.validate_regex(line[1:])


class Base64(Checked):
    shape = str

    def __init__(self, raw: Any) -> None:
        super().__init__(raw)
        try:
            self.data = base64.b64decode("".join(raw.split()), validate=True)
        except binascii.Error as error:
            raise ValueError(f"not base64: {error}") from None


class Deferred(Checked, Generic[T]):
    """A part of a step whose placeholders are expanded later than the rest, such as an `expect`."""

    typed: T

    def of(self, expanded: Any) -> T:
        return self.typed if expanded == self.raw else type(self)(expanded).typed
