"""The requirement ledger and the shaping test audit (§3.2.3 steps 7 and 8)."""

import re
from typing import NamedTuple

from kogen_control.building.advisers import reply_rows
from kogen_control.common import Json, text_of
from kogen_control.formats.intent import Intent

LITERALS = r"`([^`\n]+)`|\"([^\"\n]+)\"|“([^”\n]+)”|(?<!\w)'([^'\n]+)'(?!\w)"
NUMBER = r"(?<![A-Za-z_\d.])\d+(?:\.\d+)?"
DOUBTS = ("over_strict", "infeasible")


class Doubt(NamedTuple):
    item: str
    verdict: str
    reason: str
    cited: bool


def ledger_message(intent: Intent) -> str:
    items = "".join(f"- {item.id}: {item.text}\n" for item in intent.items)
    return f"Request:\n{intent.request}\nAcceptance items:\n{items}"


def read_ledger(reply: str, intent: Intent) -> tuple[list[Json], list[str]]:
    """The ledger's rows, and what they leave uncovered."""
    found = reply_rows(reply, "rows")
    rows = [{"constraint": str(row.get("constraint", "")), "maps_to": str(row.get("maps_to"))} for row in found or []]
    covered = "\n".join(row["constraint"] for row in rows)
    missing = ["".join(groups) for groups in re.findall(LITERALS, intent.request) if "".join(groups) not in covered]
    missing += [number for number in re.findall(NUMBER, intent.request) if number not in re.findall(NUMBER, covered)]
    gaps = [f"{literal} from the Request is in no ledger row" for literal in dict.fromkeys(missing)]
    gaps += [
        f'the row "{row["constraint"]}" maps to {row["maps_to"]}, which is no Acceptance item'
        for row in rows
        if row["maps_to"] not in intent.ids and not re.match(r"untestable: *\S", row["maps_to"])
    ]
    return rows, gaps if found is not None else ["the requirement ledger could not be read"]


def audit_message(intent: Intent, test: bytes, outputs: dict[str, str]) -> str:
    on_base = "".join(f"Base output of {item}:\n{output}\n" for item, output in outputs.items())
    return f"Request:\n{intent.request}\nIntent:\n{text_of(intent.data)}\nTest source:\n{text_of(test)}\n{on_base}"


def read_audit(reply: str, intent: Intent, outputs: dict[str, str]) -> list[Doubt]:
    """The verdicts that are not `valid`. A citation counts only as an exact part of the right text."""
    doubts = []
    for row in reply_rows(reply, "items") or []:
        if row.get("id") in intent.ids and row.get("verdict") in DOUBTS:
            citation = row.get("citation")
            source = intent.request if row["verdict"] == "over_strict" else outputs[row["id"]]
            cited = isinstance(citation, str) and citation != "" and citation in source
            doubts.append(Doubt(row["id"], row["verdict"], str(row.get("reason", "")), cited))
    return doubts
