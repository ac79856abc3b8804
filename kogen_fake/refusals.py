"""Why a provider request is turned away before the script sees it, and the limits on its JSON."""

from typing import Any, NamedTuple

import orjson

from kogen_fake import limits
from kogen_fake.script.conditions import Miss


class Refusal(NamedTuple):
    status: int
    code: str
    miss: Miss


TOO_DEEP = Refusal(400, "body_too_deep", Miss("body", f"at most {limits.JSON_DEPTH} levels of JSON", "more"))
_TOO_WIDE = Refusal(413, "body_too_large", Miss("body", f"at most {limits.BODY_MARKS} commas and brackets", "more"))
_TOO_MANY_ITEMS = Refusal(413, "body_too_large", Miss("input", f"at most {limits.REQUEST_ITEMS} items", "more"))


class Unparsed(Exception):
    """Without a refusal, the body is merely not JSON, and a step may still answer it."""

    def __init__(self, refusal: Refusal | None) -> None:
        self.refusal = refusal


def parse_body(raw: bytes) -> Any:
    if len(raw) > limits.BODY_MARKS and sum(map(raw.count, b",[{")) > limits.BODY_MARKS:
        raise Unparsed(_TOO_WIDE)
    try:
        body = orjson.loads(raw)
    except orjson.JSONDecodeError as error:
        raise Unparsed(TOO_DEEP if "depth" in error.msg else None) from None
    if type(body) is dict and type(items := body.get("input")) is list and len(items) > limits.REQUEST_ITEMS:
        raise Unparsed(_TOO_MANY_ITEMS)
    return body
