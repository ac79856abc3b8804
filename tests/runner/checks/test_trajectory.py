"""The trajectory assertion, its predicates, and the entries and messages of assertions."""

import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kogen_runner.checks.predicates import check_fixed_point, check_invariant, named
from kogen_runner.findings import Findings
from trials import Table, check, cli, http, kogen, request, run_cases, user, write

FILES = {"suite.json": {"command": "kogen", "journal": {"glob": "{case}/journal.jsonl"}}}
EVENTS = [
    {"event": "repair", "rung": "R1", "left": 5},
    {"event": "repair", "rung": "R2", "left": 5},
    {"event": "note"},
    {"event": "repair", "rung": "R1", "left": 4},
    {"event": "repair", "rung": "R2", "left": 3},
    {"event": "repair", "rung": "R3", "left": 3},
]
JOURNAL = write("journal.jsonl", "".join(json.dumps(event) + "\n" for event in EVENTS), **{"in": "case"})
LEFT = {"channel": "events", "where": "repair", "field": "left"}


def course(**keys):
    return check(trajectory=[LEFT | keys])


def by_name(name):
    return {"$predicate": name}


table = Table(FILES, fixture="none", time_scale=1)
table.pair("each", [JOURNAL], course(each={"$ge": 3}), course(each={"$ge": 4}))
table.pair("pairs", [JOURNAL], course(pairs=["$int", {"$le": 5}]), course(pairs=[5, "$int"]))
table.pair(
    "grouped", [JOURNAL], course(group_by="rung", pairs=by_name("decreasing")), course(pairs=by_name("decreasing"))
)
table.pair(
    "fixed-point",
    [JOURNAL],
    course(fixed_point={"within": 2}),
    course(where={"rung": "R1"}, fixed_point={"within": 9}),
)
table.pair(
    "own-equality",
    [JOURNAL],
    course(fixed_point={"within": 4, "equal": [4, 3]}),
    course(fixed_point={"within": 3, "equal": [4, 3]}),
)
table.fails(
    "first-offence", "[2]: expected the same value as the one before, saw 4", JOURNAL, course(pairs=by_name("equal"))
)
table.fails("empty", "at least one value", JOURNAL, course(where="nothing", each="$any"))
table.fails("empty-groups", "at least one value", JOURNAL, course(where="nothing", group_by="rung", each="$any"))
table.fails("no-pair", "at least one pair", JOURNAL, course(where={"rung": "R3"}, pairs="$any"))
table.fails("no-journal", "0 runs", course(each="$any"))
table.fails("no-such-field", 'the field "lft"', JOURNAL, course(field="lft", each="$any"))
table.errs("no-check", '"each", "pairs" or "fixed_point"', JOURNAL, course())
table.errs("misspelt", 'did you mean "decreasing"', JOURNAL, course(pairs=by_name("decresing")))
INPUTS = {"channel": "requests", "field": "body.input"}
table.pair(
    "requests",
    [http(request({"input": [user("a")]}), request({"input": [user("a"), user("b")]}))],
    check(trajectory=[INPUTS | {"pairs": by_name("extends")}]),
    check(trajectory=[INPUTS | {"pairs": by_name("equal")}]),
    fake=True,
    script=[{"reply": {"text": "ok"}, "repeat": 2}],
)
table.pair(
    "oauth",
    [http(request("", "/.well-known/openid-configuration", "GET"))],
    check(trajectory=[{"channel": "oauth", "each": {"kind": "discovery"}}]),
    check(trajectory=[{"channel": "oauth", "each": {"kind": "jwks"}}]),
    fake=True,
)
test_the_assertion = table.test()


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 3), min_size=2, max_size=8), st.integers(2, 8))
def test_the_checks_agree_with_their_definitions(values, within):
    findings = Findings()
    check_invariant("v", values, named("non_decreasing"), findings, pairs=True)
    check_fixed_point("v", values, within, named("equal"), findings)

    drop = next((i for i in range(1, len(values)) if values[i] < values[i - 1]), None)
    assert findings[0].where == ("v" if drop is None else f"v [{drop}]")
    if drop is not None:
        assert findings[0].observed == values[drop]
        assert findings[0].neighbours == {str(i): values[i] for i in (drop - 1, drop + 1) if i < len(values)}
    settles = any(values[i] == values[i - 1] for i in range(1, min(within, len(values))))
    assert (findings[1].outcome == "held") == settles


@pytest.mark.parametrize("pair", [[1, True], ["a", "b"], [None, 1], [1, "2"]])
def test_only_numbers_increase(pair):
    assert named("non_decreasing")(pair[:1], pair[1]) is not None


def test_a_package_can_supply_a_predicate(tmp_path):
    (package := tmp_path / "site" / "mine-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: mine\nVersion: 1\n")
    names = ("small", "tiny", "broken", "boolean")
    offers = "".join(f"{name} = mine:{name}\n" for name in names)
    (package / "entry_points.txt").write_text(f"[kogen_conformance.predicates]\n{offers}")
    (tmp_path / "site" / "mine.py").write_text(
        "small = lambda before, value: None if sum(before) + value <= 20 else 'a sum of 20 at most'\n"
        "tiny = lambda before, value: None if sum(before) + value <= 10 else 'a sum of 10 at most'\n"
        "broken = lambda before, value: 1 / 0\n"
        "boolean = lambda before, value: False\n"
    )
    cases = {
        name: {"fixture": "none", "time_scale": 1, "steps": [JOURNAL, course(each=by_name(name))]} for name in names
    }

    run = run_cases(tmp_path, cases, files=FILES, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})

    assert [run.cases[name]["status"] for name in names] == ["pass", "fail", "error", "error"]
    assert "[2]: expected a sum of 10 at most, saw 4\n    [1] is 5\n    [3] is 3\n" in run.process.stdout
    assert "ZeroDivisionError" in run.said("broken")


def test_entries_and_messages(tmp_path):
    first = kogen("echo 7", expect={"exit": 0}, capture={"n": r"\d"})
    cases = {
        "holds": [first, check(vars={"n": "7"}, success="n is {var:n}", fail="{var:never}")],
        "faulty-success": [first, check(vars={"n": "7"}, success="{var:never}")],
        "fails": [first, check(vars={"n": "8"}, files={"{case}": True}, success="{var:never}", fail="n is {var:n}")],
        "faulty-fail": [first, check(vars={"n": "8"}, fail="{run_id:nobody}")],
    }
    run = run_cases(
        tmp_path, {name: {"fixture": "none", "time_scale": 1, "steps": steps} for name, steps in cases.items()}
    )

    assert [run.cases[name]["status"] for name in cases] == ["pass", "pass", "fail", "fail"]
    said = {name: [e["message"] for e in run.cases[name]["entries"] if "message" in e] for name in cases}
    assert said["holds"] == said["fails"] == ["n is 7"]
    assert said["faulty-success"][0].startswith("{var:never} (not expanded: ")
    entries = [(e["step"], e["where"], e["outcome"]) for e in run.cases["fails"]["entries"]]
    assert {(1, "exit status", "held"), (2, "variable n", "failed")} < set(entries)
    assert any(step == 2 and outcome == "held" for step, _, outcome in entries)
    assert run.cases["fails"]["failures"] == [
        {"instance": None, "messages": ['step 2 (assert): variable n: expected "8", saw "7"']}
    ]
    assert "message: n is 7" in run.process.stdout
    assert "held    step 1: exit status" in cli("inspect", "-v", run.cases["fails"]["workdirs"][0]).stdout
