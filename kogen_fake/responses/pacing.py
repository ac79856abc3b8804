"""When each piece of a reply is due."""

import random
import re
from collections.abc import Iterator
from itertools import pairwise

from kogen_fake.script.steps import Step

_INSIDE = {"utf8": re.compile(rb"(?=[\x80-\xbf])"), "crlf": re.compile(rb"(?<=\r)(?=\n)")}


def schedule(step: Step, frames: list[bytes], time_scale: float) -> Iterator[tuple[float, bytes]]:
    """Each piece, with the seconds between the last one and it.

    The gap inside a split frame is not scaled: it is there so that the client reads the pieces apart.
    """
    frame_gap = step.chunk_gap_ms * time_scale / 1000
    if not step.split_at and step.fragments is None:
        for number, frame in enumerate(frames):
            yield frame_gap if number else 0, frame
        return
    rng = random.Random(step.fragments.seed) if step.fragments else None
    offset = 0
    for number, frame in enumerate(frames):
        gap = frame_gap if number else 0
        for chunk in _split(frame, offset, step):
            start = 0
            while start < len(chunk):
                size = rng.randint(1, step.fragments.max_bytes) if rng and step.fragments else len(chunk)
                yield gap or (step.split_gap_ms / 1000 if offset else 0), chunk[start : start + size]
                offset += min(size, len(chunk) - start)
                start, gap = start + size, 0


def _split(frame: bytes, offset: int, step: Step) -> list[bytes]:
    cuts = {0, len(frame)}
    for place in set(step.split_at):
        if isinstance(place, str):
            cuts.update(found.start() for found in _INSIDE[place].finditer(frame))
        elif 0 < place - offset < len(frame):
            cuts.add(place - offset)
    return [frame[start:end] for start, end in pairwise(sorted(cuts))]
