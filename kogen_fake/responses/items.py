"""The output items of a step's reply."""

import base64
import json
from typing import Any

from msgspec import UNSET

from kogen_fake.responses.template import USE
from kogen_fake.script.steps import Call, Reasoning, Step, many

Item = dict[str, Any]


def output_items(step: Step, *, full: bool) -> list[Any]:
    reply = step.reply
    use = USE if full else ""
    items: list[Any] = []
    if reply.reasoning is not None:
        reasoning = Reasoning(summary=reply.reasoning) if isinstance(reply.reasoning, str) else reply.reasoning
        items.append(_reasoning(reasoning, step.id, use))
    parts: list[Item] = []
    if reply.text is not None:
        parts.append({"type": "output_text", "text": reply.text, "annotations": []})
    if reply.refusal is not None:
        parts.append({"type": "refusal", "refusal": reply.refusal})
    if parts:
        message = {"type": "message", "id": f"msg_{step.id}{use}", "status": "completed", "role": "assistant"}
        items.append({**message, "content": parts})
    items += [_call(call, f"{step.id}_{index}{use}") for index, call in enumerate(reply.calls)]
    for index, item in enumerate(reply.items):
        items.append(_completed(item, f"item_{step.id}_{index}{use}") if full and isinstance(item, dict) else item)
    return items


def _reasoning(reasoning: Reasoning, step_id: str, use: str) -> Item:
    encrypted = reasoning.encrypted_content
    if encrypted is None:  # a stateless client cannot replay reasoning without it
        encrypted = base64.urlsafe_b64encode(f"kogen-fake reasoning {step_id}".encode()).decode()
    return {
        "type": "reasoning",
        "id": f"rs_{step_id}{use}",
        "summary": [{"type": "summary_text", "text": text} for text in many(reasoning.summary)],
        "encrypted_content": encrypted,
    }


def _call(call: Call, name: str) -> Item:
    if call.input is not None:
        kind, prefix, payload = "custom_tool_call", "ctc", {"input": call.input}
    else:
        given = {} if call.arguments is UNSET else call.arguments
        arguments = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        kind, prefix, payload = "function_call", "fc", {"arguments": arguments}
    return {
        "type": kind,
        "id": f"{prefix}_{name}",
        "status": "completed",
        "call_id": f"call_{name}" if call.call_id is None else call.call_id,
        "name": call.name,
        **({} if call.namespace is None else {"namespace": call.namespace}),
        **payload,
    }


def _completed(item: Item, item_id: str) -> Item:
    """A script's own item, with the fields that SDKs require and its author left out."""
    item = {"id": item_id, **item}
    if item.get("type") == "reasoning":
        return {"summary": [], **item}
    if item.get("type") != "message" or not isinstance(item.get("content"), list):
        return item
    content = [
        {"annotations": [], **part} if isinstance(part, dict) and part.get("type") == "output_text" else part
        for part in item["content"]
    ]
    return {"status": "completed", "role": "assistant", **item, "content": content}
