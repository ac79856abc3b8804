"""The witness path (§3.2.7): prove, in a throwaway Build, that some change passes the shaped test."""

from typing import NamedTuple

from kogen_control.building import advisers, checks, ladder
from kogen_control.building.job import Bench, Job
from kogen_control.building.recipes import Recipe
from kogen_control.building.rung import Rung
from kogen_control.cli.project import Project
from kogen_control.common import Json, new_id, sha256
from kogen_control.formats import journal
from kogen_control.formats.intent import Intent
from kogen_control.formats.manifest import protected_manifest
from kogen_control.provider import prompts
from kogen_control.provider.client import Client
from kogen_control.provider.clock import Wall

PROBE_WALL_MS = 1_200_000
PROBE_OUTPUT_TOKENS = 60_000


class Proof(NamedTuple):
    witness: Json | None  # §2.5.1, but for its verdict
    wrong_tests: list[str]
    undecided: list[tuple[str, str]]  # item id, reason


class Prover:
    """`rounds_left` counts the repairs, of the witness or of the test, that adjudications may still ask for."""

    def __init__(self, project: Project, slug: str, client: Client, rounds_left: int) -> None:
        self.project = project
        self.slug = slug
        self.client = client
        self.rounds_left = rounds_left
        self.verdicts: list[Json] = []

    def prove(self, intent: Intent, test: bytes) -> Proof:
        project, folder = self.project, self.client.run_dir
        run = journal.create(f"{folder}/witness/{new_id()}", self.slug)
        job = Job(project, run, self.client, intent, test, project.base_sha, folder)
        job.budget = Wall(self.client.clock, PROBE_WALL_MS)
        job.protected = protected_manifest(project, self.slug, intent, test)
        job.note_confinement()
        self.verdicts = []
        self.client.output_limit = self.client.output_tokens + PROBE_OUTPUT_TOKENS
        try:
            bench, recipe = Bench(job, "base"), Recipe(project.config)
            job.baseline = checks.baseline(bench.site, bench.workspace)
            hard = advisers.make_plan(job, with_context=False) == "hard"
            steps = zip(range(2 if hard else 1), recipe.steps(), strict=False)
            rungs = [Rung(job, recipe, label, step._replace(name=run.id), []) for _, (label, step) in steps]
            ladder.together(job, rungs, "witness", self._attempt)
            if green := next((rung for rung in rungs if rung.landable), None):
                return Proof(self._keep(green), [], [])
        finally:
            self.client.output_limit = None
            for workspace in job.workspaces:
                workspace.destroy()
        judged = [(row.get("verdict"), str(row["id"]), str(row.get("reason", ""))) for row in self.verdicts]
        wrong = [f"{item}: {reason}" for verdict, item, reason in judged if verdict == "TEST-WRONG"]
        return Proof(None, wrong, [(item, reason) for verdict, item, reason in judged if verdict != "WITNESS-WRONG"])

    def _attempt(self, rung: Rung) -> None:
        job, developer = rung.job, rung.developer
        assert developer is not None
        while True:
            ended, gate = developer.develop(rung.wall), rung.verify()
            if gate.green:
                return
            verdicts = []
            if ids := gate.acceptance.failing:
                dossier = advisers.failure_dossier(job, gate, ids, rung.implementation(gate.tree))
                reply = advisers.ask(job, "adjudicate", "auditor", prompts.ADJUDICATOR, dossier, rung.label, new_id())
                rows = {str(row.get("id")): row for row in advisers.reply_rows(reply, "items") or []}
                verdicts = [rows.get(item, {"id": item, "reason": "no verdict was given"}) for item in ids]
            witness_is_wrong = all(row.get("verdict") == "WITNESS-WRONG" for row in verdicts)
            if ended != "done" or not witness_is_wrong or self.rounds_left <= 0:
                self.verdicts += verdicts
                return
            self.rounds_left -= 1
            rung.request_repair("witness_wrong", rung.feedback(gate), gate.count)

    def _keep(self, rung: Rung) -> Json:
        """The commit waits on a ref of its own until an approval binds it."""
        workspace = rung.bench.workspace
        tree = workspace.tree()
        commit = workspace.store_commit(tree, workspace.base, f"Witness of {self.slug}\n")
        workspace.push(commit, f"refs/kogen/witness-drafts/{self.slug}", replace=True).checked()
        return {
            "commit": commit,
            "diff_sha256": sha256(workspace.diff(workspace.base, tree)),
            "base_sha": workspace.base,
        }
