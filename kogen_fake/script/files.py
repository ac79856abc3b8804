"""Scripts as files and HTTP bodies: a JSON list, one JSON object, or JSON Lines."""

import re
from itertools import islice
from pathlib import Path

from kogen_fake import limits
from kogen_fake.script.steps import Step, parse_script, too_many_steps
from kogen_fake.validation import InvalidInput, parse_json, parse_json_lines

_LINE = re.compile(rb"\S[^\r\n]*")


def read_script(path: Path) -> list[Step]:
    try:
        with path.open("rb") as file:
            data = file.read(limits.SCRIPT_BYTES + 1)
    except OSError as error:
        raise InvalidInput(str(path), error.strerror or "cannot be read") from None
    return decode_script(data, str(path))


def decode_script(data: bytes, source: str) -> list[Step]:
    if len(data) > limits.SCRIPT_BYTES:
        raise InvalidInput(source, f"a script may have at most {limits.SCRIPT_BYTES // limits.MIB} MiB")
    try:
        data = data.decode("utf-8-sig").encode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{source}:{line}", "not UTF-8 text; save the file as UTF-8") from None
    first_line = data.lstrip().partition(b"\n")[0].strip()
    if first_line and not (first_line.startswith(b"{") and first_line.endswith(b"}")):
        document = parse_json(data, source)
        steps = document if isinstance(document, list) else [document]
    elif any(islice(_LINE.finditer(data), limits.SCRIPT_STEPS, None)):
        raise too_many_steps(source)
    else:
        steps = parse_json_lines(data, source)
    if not steps:
        raise InvalidInput(source, "the script has no steps")
    return parse_script(steps, source)
