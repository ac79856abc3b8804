"""A results file as one self-contained page."""

import base64
import hashlib
import shlex
from collections import Counter, defaultdict
from pathlib import Path

import jinja2
from markupsafe import Markup

from kogen_runner.results import verdict, words
from kogen_runner.results.file import Results
from kogen_runner.results.model import CaseResult
from kogen_runner.values import many

_PAGE = Path(__file__).with_name("page")
_GRAVEST_FIRST = ("fail", "error", "skip", "unimplemented", "pass")


def _text(value: object) -> object:
    """Applied to all that the template prints, before it is escaped: no control character reaches the page."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(words.printable, value.split("\n")))
    return value


def _duration(ms: float) -> str:
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s" if ms < 120_000 else f"{ms / 60_000:.1f} min"


def _gravest(cases: list[CaseResult]) -> str:
    return min((case.status for case in cases), key=_GRAVEST_FIRST.index, default="none")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def render(results: Results) -> str:
    """The page runs and loads nothing but its own style and script, which its policy names by hash."""
    environment = jinja2.Environment(
        autoescape=True, finalize=_text, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"duration": _duration, "gravest": _gravest, "many": many, "shell": shlex.join}
    template, style, script = ((_PAGE / f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    meta, cited = results.meta, verdict.by_clause(results)
    order = {case_id: number for number, case_id in enumerate(meta.selected)}
    cases = sorted(results.cases, key=lambda case: order.get(case.id, len(order)))
    profiles = defaultdict(list)
    for case in cases:
        profiles[case.profile].append(case)
    clauses = sorted([*cited, *verdict.uncovered(meta.clauses, list(cited))], key=verdict.clause_order)
    counts = Counter(str(case.status) for case in cases)
    return environment.from_string(template).render(
        meta=meta,
        verdict=verdict.verdict(results),
        counts={status: counts[status] for status in _GRAVEST_FIRST if counts[status]},
        cases=sorted(cases, key=lambda case: _GRAVEST_FIRST.index(case.status)),
        longest=max((case.duration_ms for case in cases), default=0) or 1,
        missing=results.missing,
        profiles=profiles,
        clauses={clause: cited.get(clause, []) for clause in clauses},
        rerun=meta.rerun or ["kogen-conformance", "run", *(["--control"] if meta.control else ["--kogen", meta.kogen])],
        words=words,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'",
    )
