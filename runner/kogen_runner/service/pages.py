"""The pages: runs, one run, and a project's history. They have no script."""

import asyncio
import math
from datetime import UTC, datetime
from urllib.parse import quote

import jinja2
from aiohttp import web

from kogen_runner.service import api
from kogen_runner.service.call import Call, Route
from kogen_runner.service.model import ACTIVE

_GRAVEST_FIRST = ["fail", "error", "skip", "unimplemented", "pass"]
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)
_templates.filters["time"] = lambda seconds: datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")
_templates.filters["segment"] = lambda text: quote(text, safe="")
_templates.globals |= {"ACTIVE": ACTIVE, "STATUSES": _GRAVEST_FIRST}


async def _page(name: str, **values: object) -> web.Response:
    text = await asyncio.to_thread(_templates.get_template(name).render, values)
    return web.Response(text=text, content_type="text/html", headers={"Content-Security-Policy": _POLICY})


async def runs_page(call: Call) -> web.Response:
    return await _page("runs.html", runs=await api.list_runs(call), limit=api.query(call, api.Listing).limit)


async def project_page(call: Call) -> web.Response:
    project, limit = call.request.match_info["project"], api.query(call, api.Page).limit
    return await _page("project.html", project=project, changes=await api.history(call), limit=limit)


async def run_page(call: Call) -> web.Response:
    run, runs = await call.run(), call.runs

    def gather() -> dict[str, object]:
        return {
            "change": runs.history(run.project, math.nextafter(run.created, math.inf), 1)[0],
            "cases": sorted(runs.results(run.id).cases, key=lambda case: _GRAVEST_FIRST.index(case.status)),
            "submission": runs.submission(run.id),
            "with_evidence": runs.with_evidence(run.id),
        }

    return await _page("run.html", run=run, **await asyncio.to_thread(gather))


ROUTES = [
    Route("GET", "/", runs_page, "text/html"),
    Route("GET", "/runs/{run}", run_page, "text/html"),
    Route("GET", "/projects/{project}", project_page, "text/html"),
]
