"""Replies are rendered once, with blanks that each request fills in.

A blank is a random word, so that no script's text can be taken for one.
"""

import os

_WORD = os.urandom(8).hex()
NUMBER = f"{_WORD}n"  # of the response in its session
USE = f"{_WORD}u"  # empty on a step's first use, so that later ones get ids of their own
MODEL = f"{_WORD}m"
TIME = f"{_WORD}t"

Blanks = dict[bytes, bytes | int]
_FORMATS = [
    (b"%", b"%%"),
    (NUMBER.encode(), b"%(n)d"),
    (USE.encode(), b"%(u)s"),
    (f'"{MODEL}"'.encode(), b"%(m)s"),
    (f'"{TIME}"'.encode(), b"%(t)d"),
]


def template(data: bytes) -> bytes:
    """`template(data) % blanks(...)` is the data with its blanks filled."""
    for word, spec in _FORMATS:
        data = data.replace(word, spec)
    return data


def blanks(number: int, use: int, model_json: bytes, time_s: int) -> Blanks:
    return {b"n": number, b"u": b"_r%d" % use if use > 1 else b"", b"m": model_json, b"t": time_s}
