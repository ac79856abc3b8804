"""One Build, from the approval to its end (§3.4 B0 to B10)."""

from contextlib import suppress
from typing import NamedTuple

from kogen_control.building import advisers, checks, claim, ladder
from kogen_control.building.job import Bench, Job
from kogen_control.building.landing import Landing, Parked
from kogen_control.building.recipes import Recipe
from kogen_control.building.rung import Rung
from kogen_control.cli.project import Project
from kogen_control.cli.signals import on_signal
from kogen_control.common import Failure, Json, as_failure, compact, new_id, remove, say, write
from kogen_control.custody import process
from kogen_control.custody.site import confinement
from kogen_control.formats import approval, journal
from kogen_control.formats.states import landings
from kogen_control.provider.client import Client


class Outcome(NamedTuple):
    status: str
    line: str
    failure: Failure | None = None


def build(project: Project, slug: str, approval_commit: str) -> Outcome:
    """B0, and the Build if nothing refuses it."""
    run_id = new_id()
    try:
        approved = approval.load(project, slug, approval_commit)
        if approved.record["target_branch"] != project.base:
            return Outcome("skipped", f"skipped {slug}: environment/approval_branch_mismatch")
        claimed = claim.take(project, run_id)
    except Failure as failure:
        say(f"building {slug}")
        return Outcome("stopped", f"stopped {slug}: {failure.name}; it stays queued", failure)
    try:
        say(f"building {slug}")
        identity = {key: approved.record[key] for key in ("approval_sha256", "target_branch")}
        run = journal.create(f"{project.state_root}/runs/{run_id}", slug, approval_commit=approval_commit, **identity)
        with on_signal(run.interrupt):
            return Build(project, run, approved).run_to_end()
    finally:
        project.origin.delete_ref(claim.REF, claimed)


class Build:
    def __init__(self, project: Project, run: journal.Run, approved: approval.Approval) -> None:
        self.project = project
        self.run = run
        self.record = approved.record
        self.recipe = Recipe(project.config)
        self.client = Client(project, run.dir, run.event, pauses=True)
        self.job = Job(project, run, self.client, approved.intent, approved.test, project.tip(), project.state_root)
        self.job.protected = self.record["protected_manifest"]
        self.job.baseline = self.record["check_baseline"]
        self.rungs: list[Rung] = []
        self.best: Rung | None = None
        self.verdict = "none"
        self.stage = "start"

    def run_to_end(self) -> Outcome:
        slug, label = self.run.slug, f"(Build {self.run.id[:8]})"
        try:
            self.start()
            status, reason = self.steps()
            if status != "landed":
                self.park()
        except Exception as error:
            failure = as_failure(error)
            with suppress(Failure, OSError):
                self.salvage()
            self.finish("stopped", failure.name, failure)
            return Outcome("stopped", f"stopped {slug}: {failure.name}; it stays queued {label}", failure)
        self.finish(status, reason, None)
        if status == "landed":
            return Outcome(status, f"landed {slug} {self.run.record['landing']['candidate_commit'][:8]} {label}")
        kept = f"best candidate {self.verdict} at refs/kogen/parked/{self.run.id}"
        return Outcome(status, f"{status} {slug}: {reason}; {kept} {label}")

    def start(self) -> None:
        """B1."""
        config, account, watchdog = self.project.config, self.client.account, process.watchdog_pid()
        write(f"{self.run.dir}/watchdog.json", compact({"pid": watchdog, "started_ms": process.started_ms(watchdog)}))
        self.run.event(
            "started",
            approval_commit=self.run.record["approval_commit"],
            approved_by=self.record["by"],
            base_sha=self.job.base,
            recipe=config.recipe,
            max_rungs=self.recipe.max_rungs,
            roles={role: model._asdict() for role, model in config.roles.items()},
            land=config.land,
            budget_ms=config.budget_ms,
            credential_source=account.source,
            credential_label=account.label,
            sandbox=confinement(config.sandbox)[0],
        )
        self.job.note_confinement()

    def steps(self) -> tuple[str, str | None]:
        """B2 to B9: the status and its reason."""
        self.absorb_moved_base()
        self.recheck_assumptions()
        self.stage = "develop"
        winner = self.proven_witness() or ladder.climb(self.job, self.recipe, self.rungs)
        if winner is None:
            return "failed", self.select().reason
        self.best, self.verdict, self.stage = winner, winner.verdict, "landing"
        if self.recipe.name == "staged":
            advisers.review(self.job, winner.label, winner.diff)
        try:
            Landing(winner).land()
        except Parked as parked:
            return "parked", str(parked)
        return "landed", None

    def absorb_moved_base(self) -> None:
        """B2: the baseline is that of the tree which the Build starts from."""
        approved, tip = self.record["base_sha"], self.job.base
        if tip != approved:
            ancestor = self.project.origin.is_ancestor(approved, tip)
            self.run.event("base_moved_at_start", approved=approved, tip=tip, ancestor=ancestor)
            bench = Bench(self.job, "base")
            self.job.baseline = checks.baseline(bench.site, bench.workspace)
            bench.workspace.destroy()

    def recheck_assumptions(self) -> None:
        """§3.2.8."""
        intent, base = self.job.intent, self.job.base
        if not intent.predicates:
            return
        if broken := approval.broken_predicate(self.project, intent, base):
            self.run.event("shaping_stale", name=broken["name"], path=broken["path"])
            raise Failure("environment/shaping_stale", f"{broken['name']} no longer holds in {broken['path']}")
        landed = landings(self.project, base)
        commits = {slug: landed.get(slug) for slug in intent.blocks_on}
        self.run.event("shaping_rechecked", base=base, predicates=intent.predicates, dependency_commits=commits)

    def proven_witness(self) -> Rung | None:
        """B3: the approved witness, if it still applies to the build base and is green there."""
        if not self.record.get("witness"):
            return None
        rung = Rung(self.job, self.recipe, "witness", self.recipe.rungs[0], [])
        rung.open()
        with suppress(Failure):
            conflicts = rung.bench.workspace.replay(self.record["witness"]["commit"], self.job.base)
            rung.bench.install()
            if rung.verify().landable and not conflicts:
                rung.diff = rung.implementation(rung.bench.workspace.tree())
                return rung
        rung.bench.workspace.destroy()
        return None

    def select(self) -> Rung:
        """B8."""
        ranking = sorted((rung for rung in self.rungs if rung.commit), key=ladder.rank_key)
        self.best, self.verdict = ranking[0], ranking[0].verdict
        keys = [{"rung": rung.label, "key": ladder.rank_key(rung)} for rung in ranking]
        self.run.event("selection", winner_rung=self.best.label, ranking=keys)
        return self.best

    def park(self) -> None:
        if self.best and self.best.commit:
            self.best.bench.workspace.push(self.best.commit, f"refs/kogen/parked/{self.run.id}").checked()
            write(f"{self.run.dir}/candidate.diff", self.best.diff, 0o600)

    def salvage(self) -> None:
        """A stop discards no diff: the rungs that it cut short are snapshotted too."""
        for rung in self.rungs:
            if rung.developer and not rung.commit:
                rung.snapshot()
        if not self.best and (candidates := [rung for rung in self.rungs if rung.diff]):
            self.best = min(candidates, key=ladder.rank_key)
            self.verdict = self.best.verdict
        self.park()

    def finish(self, status: str, reason: str | None, failure: Failure | None) -> None:
        """B10."""
        run, best, clock = self.run, self.best, self.client.clock
        for path in [*(workspace.path for workspace in self.job.workspaces), f"{run.dir}/git"]:
            try:
                remove(path)
            except OSError as problem:
                run.event("cleanup_failure", workspace=path, detail=f"{path} was not deleted: {problem.strerror}")
        kept: Json | None = None
        if best and status != "landed":
            kept = {"rung": best.label, "ref": f"refs/kogen/parked/{run.id}", "diff_path": f"{run.dir}/candidate.diff"}
            kept["verdict"] = self.verdict
        run.event(
            "finished",
            status=status,
            reason=reason,
            rung=best and best.label,
            verdict=self.verdict,
            advisory_items=[],
            candidate=best and best.commit,
            best_candidate=kept,
            failure=failure
            and {"stage": self.stage, "class": failure.kind, "reason": failure.reason, "detail": failure.detail},
            used_ms=int(clock.used_s() * 1000),
            paused_ms=round(clock.paused_s() * 1000),
        )
        run.update(status=status)
