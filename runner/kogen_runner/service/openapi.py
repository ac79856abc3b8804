"""The OpenAPI description, made from the table of routes and their types."""

import inspect
import re
from importlib.metadata import version
from typing import Any

import msgspec

from kogen_runner.service.call import Route
from kogen_runner.service.model import Submission

_HEADERS = {"submit": "Idempotency-Key", "events": "Last-Event-ID"}


class Problem(msgspec.Struct):
    message: str


class Error(msgspec.Struct):
    error: Problem


def describe(routes: list[Route]) -> dict[str, Any]:
    components: dict[str, Any] = {}

    def schema(type_: Any) -> dict[str, Any]:
        [found], named = msgspec.json.schema_components([type_], ref_template="#/components/schemas/{name}")
        components.update(named)
        return found

    def content(kind: Any) -> dict[str, Any]:
        if kind == "multipart/form-data":
            file = {"type": "string", "format": "binary"}
            parts = {"submission": schema(Submission), "implementation": file, "suite": file}
            return {
                "content": {kind: {"schema": {"type": "object", "properties": parts, "required": ["implementation"]}}}
            }
        if isinstance(kind, str):
            return {"content": {kind: {}}}
        return {"content": {"application/json": {"schema": schema(kind)}}} if kind else {}

    health = {"summary": "Whether the service can reach its database.", "security": []}
    answers = {"200": {"description": "It can."}, "503": {"description": "It cannot."}}
    paths: dict[str, Any] = {"/health": {"get": health | {"responses": answers}}}
    for route in routes:
        name, text = route.handler.__name__, {"schema": {"type": "string"}}
        parameters = [
            {"name": part, "in": "path", "required": True, **text} for part in re.findall(r"{(\w+)}", route.path)
        ]
        parameters += [{"name": _HEADERS[name], "in": "header", **text}] if name in _HEADERS else []
        for field in msgspec.structs.fields(route.query) if route.query else ():
            parameters.append({"name": field.name, "in": "query", "schema": schema(field.type)})
        paths.setdefault(route.path, {})[route.method.lower()] = {
            "operationId": name,
            "description": (inspect.getdoc(route.handler) or "") + " For the operator only." * route.operator,
            "parameters": parameters,
            **({"requestBody": content(route.takes)} if route.takes else {}),
            "responses": {
                **{str(s): {"description": "Done.", **content(route.gives)} for s in _successes(route)},
                "default": {"description": "Refused.", **content(Error)},
            },
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "kogen-conformance", "version": version("kogen-conformance")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _successes(route: Route) -> list[int]:
    return [route.status, 200] if route.handler.__name__ == "submit" else [route.status]
