"""The rung machine (§3.5): develop, verify and repair in one workspace, then snapshot the candidate."""

from kogen_control.building import advisers
from kogen_control.building.developer import REPAIR, TURN_CAP, Developer
from kogen_control.building.feedback import failure_lines, feedback
from kogen_control.building.gate import Verification, accept
from kogen_control.building.job import STAGE_WALL_MS, Bench, Job
from kogen_control.building.recipes import Recipe, Step
from kogen_control.common import inside, text_of, write
from kogen_control.provider import prompts
from kogen_control.provider.wire import Conversation

REPAIRS = 6
BASE_OUTPUT_LINES = 5
SUMMARY_LINES, SUMMARY_CHARS = 5, 180


class Rung:
    def __init__(self, job: Job, recipe: Recipe, label: str, step: Step, earlier: list["Rung"]) -> None:
        self.job = job
        self.recipe = recipe
        self.label = label
        self.step = step
        self.earlier = earlier
        self.wall = job.budget.stage(STAGE_WALL_MS)
        self.repairs_left = REPAIRS
        self.developer: Developer | None = None
        self.gate: Verification | None = None
        self.advice: list[str] = []
        self.reason = ""
        self.commit: str | None = None  # the snapshot
        self.ref: str | None = None
        self.diff = b""
        self.edge_failures = 0  # of its own edge tests
        self.cross_failures = 0  # of a parallel rung's

    @property
    def verdict(self) -> str:
        return "none" if self.gate is None else "green" if self.gate.green and not self.edge_failures else "unverified"

    @property
    def landable(self) -> bool:
        return self.gate is not None and self.gate.landable and not self.edge_failures

    @property
    def diff_lines(self) -> int:
        """Added plus removed lines of the implementation diff."""
        count, in_hunk = 0, False
        for line in self.diff.split(b"\n"):
            in_hunk = line.startswith(b"@@") or (in_hunk and not line.startswith(b"diff --git"))
            count += in_hunk and line.startswith((b"+", b"-"))
        return count

    def announce(self, because: str) -> None:
        step = self.step
        fields = {"rung": self.label, "name": step.name, **step.model._asdict()}
        self.job.run.event("rung_started", **fields, entered_because=because, wall_ms=self.wall.ms)

    def open(self) -> None:
        """A fresh workspace with the Intent and its test installed, and the builder's first message."""
        job = self.job
        self.bench = Bench(job, self.label)
        self.bench.install()
        if job.base_acceptance is None:
            found = accept(self.bench)
            found.require_runner()
            job.base_acceptance = found
            items = [
                {"id": item.id, "kind": item.kind, "base_status": "passed" if found.passed(item.id) else "failed"}
                for item in job.intent.items
            ]
            job.run.event("base_acceptance", items=items)
        message, step = self.first_message(), self.step
        talk = Conversation(
            "develop", "builder", step.model, prompts.BUILDER, message, self.recipe.tools, self.label, step.name
        )
        self.developer = Developer(self.bench, talk)

    def first_message(self) -> str:
        """§3.6."""
        job, intent, found = self.job, self.job.intent, self.job.base_acceptance
        assert found is not None
        shown = text_of(intent.data)
        if self.step.input == "request":
            items = "".join(f"- {item.id}: {item.text}\n" for item in intent.items)
            shown = f"## Acceptance\n{items}\n## Request\n{intent.request}"
        on_base = [
            f"{item.id} ({item.kind}): {'passed' if found.passed(item.id) else 'failed'} — "
            + "\n".join(found.outputs[item.id].splitlines()[:BASE_OUTPUT_LINES])
            for item in intent.items
        ]
        planned = job.plan and self.step.input == "plan"
        parts = [
            f"Approved Intent:\n{shown}",
            "\n".join(["Acceptance on the base:", *on_base]),
            f"{advisers.PLAN_WRAPPER}{job.plan}" if planned else "No implementation plan was supplied.",
            *(["\n".join(["Earlier attempts:", *(rung.summary() for rung in self.earlier)])] if self.earlier else []),
            f"Repairs available: {self.repairs_left}. Begin work in the supplied worktree.",
        ]
        return "\n\n".join(parts)

    def summary(self) -> str:
        failures = failure_lines(self.gate)[:SUMMARY_LINES] if self.gate else []
        headline = f"{self.label} {self.step.model.model}: {self.reason}"
        return "\n".join([headline, *(line[:SUMMARY_CHARS] for line in failures)])

    def climb(self) -> None:
        """Run the machine until the rung ends, and set the reason."""
        developer, job = self.developer, self.job
        assert developer is not None
        previous: Verification | None = None
        repairs_without_count = 0
        while True:
            ended = developer.develop(self.wall)
            if ended == "done" and previous and self.bench.workspace.tree() == previous.tree:
                self.reason = "unchanged"
                return
            gate = self.verify()
            if gate.only_acceptance_failed and not job.config.witness and not job.budget.spent:
                self.advice = advisers.audit(job, self.label, gate, self.implementation(gate.tree))
            repairs_without_count += gate.count == 0
            if ended != "done":
                self.reason = "budget" if ended == "wall_cap" and self.wall.ms < STAGE_WALL_MS else ended
            elif gate.green:
                self.reason = "green"
            elif self.recipe.name == "plan-shell" and any(check.status == "unavailable" for check in gate.blocking):
                self.reason = "check_unavailable"
            elif self.repairs_left == 0:
                self.reason = "repair_cap"
            elif (previous and 0 < previous.count <= gate.count) or repairs_without_count > 1:
                self.reason = "no_progress"
            elif developer.turns >= TURN_CAP:
                self.reason = "turn_cap"
            if self.reason:
                return
            previous = gate
            self.repairs_left -= 1
            unavailable = any(check.status == "unavailable" for check in gate.blocking)
            self.request_repair(
                "check_unavailable" if unavailable else "verification_red", self.feedback(gate), gate.count
            )

    def verify(self) -> Verification:
        self.gate, self.advice = Verification(self.bench, self.label), []
        return self.gate

    def feedback(self, gate: Verification) -> str:
        return feedback(gate, self.bench.site.env["TMPDIR"], self.advice)

    def request_repair(self, reason: str, text: str, count: int) -> None:
        assert self.developer is not None
        self.job.run.event("repair", rung=self.label, reason=reason, repairs_left=self.repairs_left, count=count)
        self.developer.talk.tell(REPAIR + text)

    def implementation(self, tree: str) -> bytes:
        assert self.developer is not None
        return self.bench.workspace.diff(self.developer.start_tree, tree)

    def snapshot(self) -> None:
        """Keep the candidate as a commit and a diff. One with a diff gets a ref in the origin."""
        run, workspace = self.job.run, self.bench.workspace
        tree = workspace.tree()
        if self.gate and self.gate.tree != tree:
            self.gate = None
        self.diff = self.implementation(tree)
        self.commit = workspace.store_commit(tree, workspace.base, f"Candidate {self.label} of Build {run.id}\n")
        write(f"{run.dir}/candidate-{self.label}.diff", self.diff, 0o600)
        if self.diff:
            self.ref = f"refs/kogen/candidates/{run.id}/{self.label}"
            workspace.push(self.commit, self.ref).checked()

    def finish(self) -> None:
        assert self.developer is not None
        job, workspace = self.job, self.bench.workspace
        self.snapshot()
        declared = [prefix.rstrip("/") for name in job.intent.domains for prefix in job.config.domains.get(name, [])]
        for path in workspace.changed(self.developer.start_tree, workspace.tree()):
            if job.config.domains and not any(prefix == "." or inside(path, prefix) for prefix in declared):
                job.run.event("scope_warning", path=path, declared_domains=job.intent.domains)
        facts = {"verdict": self.verdict, "diff_lines": self.diff_lines, "candidate_ref": self.ref}
        job.run.event("rung_finished", rung=self.label, reason=self.reason, **facts)
