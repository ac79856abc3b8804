"""An expectations file: the failures that are known, each with a class."""

from pathlib import Path

import msgspec

from kogen_fake.validation import InvalidInput, convert
from kogen_runner.suite.folder import located, read_json

UNCLASSIFIED = "unclassified"


class _Entry(msgspec.Struct):
    class_: str | None = msgspec.field(name="class", default=None)


def read_expectations(path: Path) -> dict[str, str]:
    """The class of each listed case."""
    document = read_json(path)
    place = "cases" if isinstance(document, dict) and "cases" in document else ""
    try:
        entries = convert(document[place] if place else document, dict[str, _Entry], place)
    except InvalidInput as error:
        raise located(error, path) from None
    return {case_id: entry.class_ or UNCLASSIFIED for case_id, entry in entries.items()}
