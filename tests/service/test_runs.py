"""Runs in the database: the gate, counting once, history, retention and migration."""

import io
import time

import pytest
import sqlalchemy as sa

from kogen_fake.validation import InvalidInput
from kogen_runner.results.model import CaseResult, Meta
from kogen_runner.service import database
from kogen_runner.service.model import Submission
from kogen_runner.service.runs import Runs


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return Runs(database.Database(sa.make_url(f"sqlite:///{tmp_path_factory.mktemp('runs')}/db")))


def case(name, status):
    return CaseResult(id=name, profile=name.partition("-")[0], status=status)


def planned(runs, names, project="p", **fields):
    run, _ = runs.create(Submission(project=project, **fields), {"implementation": io.BytesIO(b"x")}, None)
    runs.plan(run, [case(name, "error") for name in names], [list(names)])
    return run


def finished(runs, statuses, **fields):
    run = planned(runs, statuses, **fields)
    for name, status in statuses.items():
        assert not runs.get(run).green
        runs.record(run, case(name, status))
    return runs.get(run)


@pytest.mark.parametrize(
    ("statuses", "fields", "green"),
    [
        ({"cli-a": "pass", "exunit-a": "skip"}, {}, True),
        ({"cli-a": "pass", "cli-b": "fail"}, {}, False),
        ({"cli-a": "error"}, {}, False),
        ({"cli-a": "skip"}, {}, False),
        ({"cli-a": "skip"}, {"require_complete": False}, True),
        ({"cli-a": "pass", "format-a": "fail", "format-b": "skip"}, {"advisory": ["format"]}, True),
        ({"cli-a": "fail", "format-a": "pass"}, {"advisory": ["format"]}, False),
        ({"cli-a": "fail"}, {"expectations": {"cli-a": "bug"}}, True),
        ({"cli-a": "error"}, {"expectations": {"cli-a": "bug"}}, False),
        ({"cli-a": "pass"}, {"expectations": {"cli-a": "bug"}}, False),
    ],
)
def test_the_gate(runs, statuses, fields, green):
    run = finished(runs, statuses, **fields)
    assert (run.state, run.green, bool(run.reason)) == ("finished", green, not green)


def test_a_verdict_counts_once_and_an_ended_run_stays_as_it_is(runs):
    run = planned(runs, ["cli-a", "cli-b"], env={"KEY": "secret"})
    for name, status in [("cli-a", "pass"), ("cli-a", "fail"), ("cli-stray", "pass")]:
        runs.record(run, case(name, status))
    assert (runs.get(run).state, runs.get(run).counts) == ("queued", {"pass": 1})
    runs.end(run, "cancelled", "it was cancelled")
    runs.record(run, case("cli-b", "pass"))
    assert (runs.get(run).state, runs.get(run).green, runs.results(run).green) == ("cancelled", False, False)
    assert (runs.submission(run).env, runs.download(run, "implementation", io.BytesIO())) == ({"KEY": ""}, False)


def test_workers_with_different_suites_are_refused(runs):
    run = planned(runs, ["cli-a"])
    runs.describe(run, Meta(suite_digest="one"))
    with pytest.raises(InvalidInput, match="not alike: one has a different suite"):
        runs.describe(run, Meta(suite_digest="two"))


def test_history_compares_a_case_with_its_last_verdict(runs):
    for statuses in ({"a": "pass", "b": "fail"}, {"a": "skip", "c": "fail"}, {"a": "fail", "b": "pass", "c": "fail"}):
        finished(runs, statuses, project="history")
    changes = runs.history("history", time.time() + 1, 10)
    assert [(change.broke, change.fixed) for change in changes] == [(["a"], ["b"]), ([], []), ([], [])]


def test_only_ended_runs_expire(runs):
    ended, active = finished(runs, {"a": "pass"}).id, planned(runs, ["a"])
    assert runs.expire(time.time() - 3600) == 0
    runs.expire(time.time() + 1)
    assert (runs.get(ended), runs.get(active).id) == (None, active)
    assert runs.database("SELECT 1 FROM cases WHERE run = :run", run=ended) == []
    assert runs.database.queue.list_workflows(workflow_id_prefix=ended) == []


def test_a_migration_keeps_runs_and_an_older_release_refuses_its_result(tmp_path, monkeypatch):
    url = sa.make_url(f"sqlite:///{tmp_path}/db")
    run = finished(Runs(database.Database(url)), {"a": "pass"})
    with monkeypatch.context() as later:
        later.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, "ALTER TABLE runs ADD COLUMN note TEXT"])
        migrated = database.Database(url)
        assert (Runs(migrated).get(run.id), migrated("SELECT note FROM runs")) == (run, [(None,)])
    with pytest.raises(InvalidInput, match="needs a newer kogen-conformance"):
        database.Database(url)
