"""Rulings in words."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import click

from kogen_runner.diff.adjudications import Adjudication
from kogen_runner.diff.compare import BUCKETS, Difference
from kogen_runner.diff.referee import Ruling
from kogen_runner.results.words import printable, show

_SHOWN, _WIDTH = 6, 200


def _values(difference: Difference) -> tuple[str, str]:
    """Two long texts are shown from a little before the place where they part."""
    left, right = difference.left, difference.right
    if isinstance(left, str) and isinstance(right, str):
        parting = next((i for i, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1]), 0)
        if parting > _WIDTH // 2:
            left, right = (f"…{text[parting - 40 :]}" for text in (left, right))
    return show(left, _WIDTH), show(right, _WIDTH)


def ruling_lines(ruling: Ruling, verbose: bool) -> Iterator[str]:
    """Unless `verbose`, only the first difference in each section: a command, a run, a conversation."""
    colour = "red" if ruling.open else "green" if ruling.bucket == "agree" else "yellow"
    heading = f"{click.style(ruling.bucket, fg=colour, bold=True)} {printable(ruling.id)}"
    yield f"{heading}   {printable(ruling.reason or '')}".rstrip()
    firsts: dict[str, Difference] = {}
    for difference in ruling.differences:
        firsts.setdefault(difference.where.split(" against itself/")[-1].partition("/")[0], difference)
    shown = ruling.differences if verbose else list(firsts.values())[:_SHOWN]
    for difference in shown:
        instance = f"[{difference.instance}] " if difference.instance else ""
        yield printable(f"  {instance}{difference.where} ({difference.bucket})")
        labels = ("first", "again") if difference.bucket == "nondeterministic" else ("left", "right")
        yield from (f"    {label + ':':7}{value}" for label, value in zip(labels, _values(difference), strict=True))
        if difference.excuse:
            yield printable(f"    known: {difference.excuse}")
    if (more := ruling.open - sum(not difference.excuse for difference in shown)) > 0:
        yield f"  … and {more} more{'' if verbose else ' (see -v)'}"


def summary_lines(rulings: list[Ruling], sides: list[str], stale: list[Adjudication]) -> Iterator[str]:
    profiles = defaultdict(list)
    for ruling in rulings:
        profiles[printable(ruling.profile)].append(ruling)
    width = max(map(len, ["profile", *profiles]))
    columns = "".join(f"{side + ' time':>13}{side + ' peak':>13}" for side in sides)
    yield click.style(f"{'profile':{width}}  cases{columns}", bold=True)
    for profile, members in (*profiles.items(), ("total", rulings)):
        row = f"{profile:{width}}  {len(members):5}"
        for costs in ([ruling.costs[side] for ruling in members] for side in sides):
            seconds, peak = sum(c.wall_ms for c in costs) / 1000, max((c.peak_kib for c in costs), default=0) / 1024
            row += f"{seconds:11.1f} s" + (f"{peak:9.0f} MiB" if peak else f"{'-':>13}")
        yield row
    yield ""
    counts = Counter(ruling.bucket for ruling in rulings)
    yield "Buckets: " + ", ".join(f"{counts[bucket]} {bucket}" for bucket in BUCKETS if counts[bucket])
    if wrong := [ruling.id for ruling in rulings if ruling.bucket == "agree" and ruling.failing]:
        yield printable(f"Agreeing, but failing the case ({len(wrong)}): {', '.join(wrong)}")
    for entry in stale:
        yield printable(f'Stale adjudication, which covers no difference: "{entry.case}" at "{entry.where}"')
    differing = [ruling for ruling in rulings if ruling.differences]
    unexcused = sum(ruling.open > 0 for ruling in differing)
    yield f"Cases that differ: {unexcused} not adjudicated, {len(differing) - unexcused} adjudicated or declared a race"
