"""`intent shape` (§1.7.1, §3.2): two conversations at most, each with three validation passes and sixty turns."""

import os
import sys

from kogen_control.cli.project import Project
from kogen_control.common import Failure, Json, say, scratch_dir, text_of, warn
from kogen_control.formats import artefacts, lint
from kogen_control.formats.artefacts import warning
from kogen_control.formats.intent import Intent, approval_hash
from kogen_control.formats.ledger import Acceptance
from kogen_control.provider import prompts
from kogen_control.provider.client import Client
from kogen_control.provider.tools import SHAPER_TOOLS, Toolbox
from kogen_control.provider.wire import Conversation
from kogen_control.shaping import audits
from kogen_control.shaping.accounting import TOKENS, Accounting
from kogen_control.shaping.draft import Draft
from kogen_control.shaping.normalise import concerns

TURNS, PASSES, STYLE_REPAIRS = 60, 3, 2

FIRST_MESSAGE = """Slug: {slug}

Configured project domains: {domains}. Use only these names in the Intent and Verify lines.

Effective gate paths: {gate_paths}. Set `changes_gate: true` only when the task or planned changes require \
modifying one of these paths. Omit it for unrelated changes; running or inspecting checks alone does not count.

Task statement:
{request}

Write the Intent to `{paths[0]}` and its acceptance test to `{paths[1]}`."""
REPAIR_MESSAGE = """Validation failed. Repair the generated files in this conversation. \
The required paths and their current state are:
{states}
Both exact paths must exist after this pass. Every missing path must be written now. Do not delete required files. \
The available tools can read, search, and write files; they cannot remove them. Preserve present content unless the \
failure below requires a focused correction.

Exact failure output:

{failure}"""
PRESENT = "present on disk. Keep it in place; change it only if the failure below requires a correction."
MISSING = "missing or unreadable. Write it during this repair pass at this exact path."
GAVE_UP = (
    "shaping stopped on a provider error after its retries; no Intent was written. "
    "Run kogen intent shape again, or write the Intent yourself."
)
NEEDS_ACCOUNT = (
    "shaping stopped on a provider error that retrying cannot fix; no Intent was written. "
    "Fix the account, then run kogen intent shape again."
)


class StyleRepair(Exception):
    """Style findings go back to the shaper without spending a pass. The text is the message."""


def shape(project: Project, slug: str, source: str) -> int:
    request = read_request(source)
    project.config.require()
    project.warn_of_committed_account()
    artefacts.clear(project, slug)
    run_dir = scratch_dir("shaper", slug)
    shaper, outcome = Shaper(project, slug, run_dir), "failure"
    try:
        shaper.run(Draft(project, slug, request, run_dir))
        outcome = "success"
    except Failure as failure:
        if failure.kind != "provider":
            raise
        say(str(failure))
        detail = NEEDS_ACCOUNT if failure.reason in ("login", "usage_limit") else GAVE_UP
        raise Failure("shape/provider_failed", detail, failure.code) from None
    finally:
        kept = f"{project.state_root}/shapes/{os.path.basename(run_dir)}"  # the scratch folder may not last
        shaper.accounting.publish([run_dir, kept], outcome, shaper.client.attempts)
    say(*shaper.summary())
    return 0


def read_request(source: str) -> bytes:
    name = "stdin" if source == "-" else os.path.abspath(source)
    try:
        with open(sys.stdin.fileno() if source == "-" else name, "rb", closefd=source != "-") as file:
            request = file.read()
    except OSError as problem:
        why = "not found" if isinstance(problem, FileNotFoundError) else "unreadable"
        raise Failure("intent/request_unavailable", f"{name}: {why}") from None
    if not text_of(request).strip():
        raise Failure("intent/request_unavailable", f"{name}: empty")
    return request


class Shaper:
    def __init__(self, project: Project, slug: str, run_dir: str) -> None:
        self.project = project
        self.slug = slug
        self.accounting = Accounting()
        self.calls: list[Json] = []
        self.client = Client(project, run_dir, self.note_event, pauses=False)
        self.failure: Failure | None = None  # of the last validation
        self.concerns: dict[str, None] = {}
        self.reclassified: list[Json] = []
        self.warnings: list[Json] = []
        self.repaired: set[str] = set()  # coverage and the audit get one repair each
        self.witness: Json | None = None
        self.witness_rounds = project.config.witness_rounds
        self.role, self.slot = "shaper", 1

    def note_event(self, name: str, /, **fields: object) -> None:
        if name == "model_stage":
            self.calls.append(fields)

    def progress(self, event: str) -> None:
        warn(f"shaper pass={self.slot} role={self.role} {event}")

    def run(self, draft: Draft) -> None:
        self.draft = draft
        message = FIRST_MESSAGE.format(
            slug=self.slug,
            domains=", ".join(sorted(self.project.config.domains)),
            gate_paths=", ".join(f"`{path}`" for path in draft.gate_paths),
            request=text_of(draft.request),
            paths=draft.paths,
        )
        turn_limit = Failure("candidate/shape_turn_limit", "Shaper exhausted its turn limit.")
        if self.converse(message) == "valid":
            return
        self.role, self.slot = "fallback_shaper", PASSES + 1
        self.progress("fallback_started")
        ended = self.converse(f"{message}\n\n{self.repair_message(self.failure or turn_limit)}")
        if ended == "turns" or (ended == "passes" and self.failure is None):
            raise turn_limit
        if ended == "passes" and self.failure:
            spent = f"{self.accounting.validation_passes} pass(es) and {len(self.calls)} model call(s)"
            headline = f"Shaper repair limit reached for {self.failure.reason} after {spent}."
            raise Failure(self.failure.name, f"{headline}\n{self.failure}")

    def converse(self, message: str) -> str:
        """One conversation: `valid`, or the allowance that ran out, `passes` or `turns`."""
        model = self.project.config.roles["shaper"]
        talk = Conversation("shape", self.role, model, prompts.SHAPER, message, SHAPER_TOOLS, attempt=self.role)
        counters = self.accounting.open_conversation(self.client.wire.thread_id(talk), self.role, model)
        self.progress("started")
        while self.write_files(talk, counters):
            try:
                self.validate(counters["style_repairs"] < STYLE_REPAIRS and counters["logical_turns"] < TURNS, counters)
            except StyleRepair as repair:
                counters["style_repairs"] += 1
                self.accounting.repairs["style"] += 1
                self.progress("style_repair")
                talk.tell(str(repair))
                continue
            except Failure as failure:
                if failure.kind != "candidate":
                    raise
                self.failure = failure
            else:
                self.failure = None
            counters["validation_passes"] += 1
            if self.failure is None:
                self.progress("validation_passed")
                return "valid"
            self.progress(f"validation_failed reason={self.failure.reason}")
            if counters["validation_passes"] == PASSES:
                return "passes"
            if counters["logical_turns"] < TURNS:
                self.accounting.repairs["validation"] += 1
                self.slot += 1
                self.progress("started")
                talk.tell(self.repair_message(self.failure))
        return "turns"

    def write_files(self, talk: Conversation, counters: Json) -> bool:
        """Take turns until a reply has no tool call and both files exist. False if the turns run out first."""
        tools, first = Toolbox(self.draft.site, SHAPER_TOOLS, scope=self.draft.paths), counters["logical_turns"]
        while counters["logical_turns"] < TURNS:
            counters["logical_turns"] += 1
            reply = self.client.respond(talk)
            for call in reply.calls:
                talk.answer(call.id, tools.run(call))
            if reply.calls:
                continue
            if missing := self.draft.missing():
                self.accounting.finish_guards += 1
                talk.tell(f"Both files must exist before you finish. Missing: {', '.join(missing)}.")
                continue
            self.concerns |= dict.fromkeys(concerns(reply.text))
            self.progress(f"complete turns={counters['logical_turns'] - first}")
            return True
        return False

    def repair_message(self, failure: Failure) -> str:
        missing = self.draft.missing()
        states = "\n".join(f"- `{path}`: {MISSING if path in missing else PRESENT}" for path in self.draft.paths)
        return REPAIR_MESSAGE.format(states=states, failure=failure)

    def validate(self, may_restyle: bool, counters: Json) -> None:
        """One traversal of §3.2.3. A `candidate` failure asks for a repair."""
        draft = self.draft
        intent = draft.parsed()
        styles = list(lint.style(intent, self.project.adapter.lints_references, shaping=True))
        if styles and may_restyle:
            raise StyleRepair("\n".join(["Fix these style findings, and keep the meaning:", *map(str, styles)]))
        draft.check_gate_declaration(intent)
        if not draft.format():
            self.progress("warning formatter_unavailable")
        intent = draft.parsed()
        base = draft.run_on_base(intent)
        intent, moved = draft.reclassified(intent, base)
        self.reclassified += [row for row in moved if row not in self.reclassified]
        rows, doubts = self.audit(intent, base)
        self.warnings = [*self.reclassified, *(finding.warning() for finding in styles), *doubts]
        self.warnings += [warning("feasibility_concern", concern) for concern in self.concerns]
        if self.project.config.witness:
            self.prove(intent, may_repair=counters["validation_passes"] + 1 < PASSES)

        hashed = approval_hash(intent.data, draft.test)
        artefacts.save(self.project, self.slug, "ledger", hashed, rows=rows)
        artefacts.save(self.project, self.slug, "shape-warnings", hashed, warnings=self.warnings)
        if self.witness:
            artefacts.save(self.project, self.slug, "witness", hashed, witness=self.witness)
        for code in dict.fromkeys(row["code"] for row in self.warnings):
            self.progress(f"warning {code}")

    def ask_auditor(self, stage: str, instructions: str, message: str) -> str:
        model = self.project.config.roles["auditor"]
        talk = Conversation(stage, "auditor", model, instructions, message, attempt=f"pass-{self.slot}")
        return self.client.respond(talk).text

    def audit(self, intent: Intent, base: Acceptance) -> tuple[list[Json], list[Json]]:
        """Steps 7 and 8: the ledger's rows and the warnings, unless there is a repair to ask for."""
        reply = self.ask_auditor("ledger", prompts.REQUIREMENT_AUDITOR, audits.ledger_message(intent))
        rows, gaps = audits.read_ledger(reply, intent)
        message = audits.audit_message(intent, self.draft.test, base.outputs)
        doubts = audits.read_audit(self.ask_auditor("audit", prompts.SHAPING_AUDITOR, message), intent, base.outputs)

        cited = [doubt for doubt in doubts if doubt.cited]
        asks = {
            "coverage": [f"coverage_gap: {gap}" for gap in gaps],
            "audit": [
                f"{row.item} is {row.verdict}; write a test that follows the Request: {row.reason}" for row in cited
            ],
        }
        if kinds := [kind for kind, lines in asks.items() if lines and kind not in self.repaired]:
            self.repaired.update(kinds)
            self.accounting.repairs[kinds[0] if len(kinds) == 1 else "combined"] += 1
            name = "coverage_gap" if "coverage" in kinds else f"audit_{cited[0].verdict}"
            raise Failure(f"candidate/{name}", "\n".join(line for kind in kinds for line in asks[kind]))
        warnings = [warning("coverage_gap", gap) for gap in gaps]
        return rows, warnings + [warning(f"audit_{row.verdict}", row.reason, [row.item]) for row in doubts]

    def prove(self, intent: Intent, may_repair: bool) -> None:
        """§3.2.7."""
        from kogen_control.shaping.witness import Prover

        prover = Prover(self.project, self.slug, self.client, self.witness_rounds)
        proof = prover.prove(intent, self.draft.test)
        self.witness_rounds = prover.rounds_left
        if proof.wrong_tests and may_repair and self.witness_rounds > 0:
            self.witness_rounds -= 1
            raise Failure("candidate/witness_test_wrong", "\n".join(proof.wrong_tests))
        self.warnings += [warning("feasibility_concern", reason, [item]) for item, reason in proof.undecided]
        verdict = "PROVEN_WITH_CONCERNS" if self.concerns else "PROVEN"
        self.witness = proof.witness and {"verdict": verdict, **proof.witness}

    def summary(self) -> list[str]:
        def usage(call: Json) -> str:
            counts = (call["tokens"][key] or 0 for key in TOKENS)
            return "input={} cached={} output={} reasoning={}".format(*counts)

        return [
            f"Intent: {self.project.checkout}/{self.draft.paths[0]}",
            f"Acceptance test: {self.project.checkout}/{self.draft.paths[1]}",
            f"Validated after {self.accounting.validation_passes} round(s).",
            artefacts.feasibility_line(self.project, self.witness),
            *artefacts.warning_lines(self.warnings),
            *(f"shape {row['model']}/{row['effort']} {usage(row)} wall_ms={row['wall_ms']}" for row in self.calls),
            f"Transcript: {self.client.run_dir}/transcript.jsonl",
            f"Next: kogen intent approve {self.slug}",
        ]
