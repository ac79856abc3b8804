"""How a case written for Kogen v1.1 or v1.2 reads under the v1.3 overlay.

The general rules are here. The edits to single published cases are data, in `projections.json`.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from kogen_fake.validation import InvalidInput
from kogen_runner.values import Strict, many

Node = dict[str, Any]

TOOLS = ["edit", "finish", "read", "search", "shell", "tool_output", "write"]
_TOOLLESS_ROLES = ("planner", "auditor", "test_auditor", "requirement_auditor")


class _Edit(Strict):
    why: str
    cases: list[str]
    always: bool = False
    """Applies under any selection, not only with the overlay."""
    replace_text: dict[str, str] = {}
    """Old text to new, in every string of the case."""
    patch: list[Node] = []
    """JSON Patch (RFC 6902)."""


@cache
def _edits() -> list[_Edit]:
    return msgspec.json.decode(Path(__file__).with_suffix(".json").read_bytes(), type=list[_Edit])


def project(case: Node, overlay: bool) -> Node:
    """The case as it runs. `overlay` says whether v1.3 is selected. The argument is not changed."""
    for edit in _edits():
        if case.get("id") in edit.cases and (overlay or edit.always):
            case = _edited(case, edit)
    projected: Node = _rewrite(case, _general_rules) if overlay else case
    return projected


def _rewrite(node: Any, rule: Callable[[Any], Any]) -> Any:
    """A copy in which `rule` has seen every value, innermost first. It may change the copy that it is given."""
    if isinstance(node, dict):
        node = {key: _rewrite(inner, rule) for key, inner in node.items()}
    elif isinstance(node, list):
        node = [_rewrite(inner, rule) for inner in node]
    return rule(node)


def _edited(case: Node, edit: _Edit) -> Node:
    import jsonpatch

    def replace(node: Any) -> Any:
        for old, new in edit.replace_text.items():
            node = node.replace(old, new) if isinstance(node, str) else node
        return node

    try:
        patched: Node = jsonpatch.apply_patch(_rewrite(case, replace), edit.patch)
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
        problem = f"has the id of a published case that the runner edits ({edit.why}), but differs from that case"
        raise InvalidInput("id", problem) from None
    return patched


def _general_rules(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if "reply" in node and isinstance(node.get("expect"), dict):
        _project_script_step(node["expect"])
    if isinstance(requests := node.get("fake_requests"), list):
        for request in requests:
            if isinstance(request, dict) and isinstance(match := request.get("match"), dict):
                _project_request(request, match)
    if isinstance(lines := node.get("stdout_lines"), list):
        old = "~\\~landed "
        node["stdout_lines"] = [f"~landed {x[len(old) :]}" if str(x).startswith(old) else x for x in lines]
    return node


def _project_script_step(expect: Node) -> None:
    if "instructions_contains" in expect:
        moved = many(expect.pop("instructions_contains"))
        expect["system_prompt_contains"] = many(expect.get("system_prompt_contains")) + moved
    if isinstance(old := expect.get("tools"), list):
        expect["tools"] = TOOLS
        callable_tools = ["finish", "shell", "tool_output"] if old == ["shell"] else old
        expect.setdefault("callable_tools", [] if expect.get("role") in _TOOLLESS_ROLES else callable_tools)


def _project_request(request: Node, match: Node) -> None:
    if not isinstance(body := match.get("body"), dict):
        return
    body = match["body"] = _rewrite(body, lambda n: _seven_tools(n) if _is_tools_item(n) else n)
    _seven_tools(body)
    instructions = body.get("instructions")
    if isinstance(instructions, dict) and "$contains_text" in instructions:
        key, moved = "system_prompt_contains", many(instructions["$contains_text"])
    elif isinstance(instructions, str) and instructions.startswith("~"):
        key, moved = "system_prompt_regex", [f"(?s){instructions[1:]}"]
    else:
        return
    request[key] = many(request.get(key)) + moved
    del body["instructions"]


def _is_tools_item(node: Any) -> bool:
    return isinstance(node, dict) and node.get("type") == "additional_tools"


def _seven_tools(holder: Node) -> Node:
    if isinstance(tools := holder.get("tools"), dict) and tools.get("$len") == 3:
        added = [{"name": name} for name in ("edit", "read", "search", "write")]
        holder["tools"] = tools | {"$len": 7, "$contains": many(tools.get("$contains")) + added}
    return holder
