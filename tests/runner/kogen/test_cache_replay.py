import random

import pytest

from kogen_fake.validation import InvalidInput
from kogen_runner.kogen.cache_replay import account
from trials import Table

LABELS = "spec adapter prompt replay provider model endpoint namespace affinity retention tokenizer"


def replay(*requests):
    return dict.fromkeys(LABELS.split(), "x") | {
        "minimum": 200,
        "block": 100,
        "appended_budget": 30,
        "requests": list(requests),
    }


def row(prefix, total, cached, **keys):
    return {"prefix_tokens": prefix, "total_input": total, "cached_input": cached, **keys}


COLD = row(0, 500, 0)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (
            row(199, 300, 0),
            {"eligible_input": 0, "zero_eligible": True, "eligible_prefix_reuse": None, "measurement": "measured"},
        ),
        (row(450, 500, 100), {"eligible_input": 400, "eligible_prefix_reuse": 0.25, "raw_hit_rate": 0.2}),
        (row(450, 500, 450), {"eligible_prefix_reuse": 1.0, "excess_cached_input": 50}),
        (row(450, 500, 0), {"measurement": "miss", "qualification": "inapplicable"}),
        (row(450, 500, 501), {"measurement": "incomplete", "raw_hit_rate": None}),
        (row(450, 500, 400, eligibility_known=False), {"measurement": "incomplete", "eligible_prefix_reuse": None}),
        (row(400, 420, 399, designated_warm=True), {"qualification": "pass"}),
        (row(400, 420, 398, designated_warm=True), {"qualification": "fail"}),
        (row(400, 420, None, designated_warm=True), {"qualification": "incomplete"}),
    ],
)
def test_a_row(request_, expected):
    report = account(replay(COLD, COLD, request_))
    assert report["requests"][2].items() >= expected.items()
    assert report["qualification"] == report["requests"][2]["qualification"]
    assert report["live_release_qualified"] is False


@pytest.mark.parametrize(
    ("document", "saying"),
    [
        (replay(COLD, row(400, 400, 400, designated_warm=True)), "third"),
        (replay(COLD, COLD, row(400, 422, 400, designated_warm=True)), "infeasible"),
        (replay(COLD, COLD, row(4000, 4031, 4000, designated_warm=True)), "budget"),
        ({k: v for k, v in replay().items() if k != "tokenizer"}, "tokenizer"),
    ],
)
def test_refusals(document, saying):
    with pytest.raises(InvalidInput, match=saying):
        account(document)


def test_a_replay_may_describe_itself_freely():
    report = account(replay(COLD) | {"notes": "recorded by hand", "retention": 300, "affinity": False})
    assert report["versions"].items() >= {"retention": 300, "affinity": False}.items()


@pytest.mark.parametrize(("total", "cached"), [("420", 400), (420, True), (420.5, 400), (-1, 0)])
def test_usage_that_is_no_count_is_incomplete(total, cached):
    report = account(replay(COLD, COLD, row(400, total, cached, designated_warm=True)))
    assert (report["qualification"], report["partial"]) == ("incomplete", True)


def test_the_weighted_rate_lies_among_the_rates_of_the_rows_with_usage():
    rng = random.Random(1)
    for _ in range(200):
        totals = [rng.randint(1, 900) for _ in range(4)]
        rows = [COLD] + [row(rng.randint(0, t), t, rng.choice([None, rng.randint(0, t)])) for t in totals]
        report = account(replay(*rows))
        rates = [r["raw_hit_rate"] for r in report["requests"] if r["cached_input"] is not None]
        assert min(rates) <= report["weighted_hit_rate"] <= max(rates)
        assert report["partial"] == (len(rates) < len(rows))


table = Table(
    {"data/fine.json": replay(COLD), "data/early.json": replay(COLD | {"designated_warm": True})}, fixture="none"
)
table.pair("expect", [], *({"cache_replay": {"fixture": "fine.json", "expect": {"partial": v}}} for v in (False, True)))
table.pair("reject", [], *({"cache_replay": {"fixture": "early.json", "reject": t}} for t in ("infeasible", "other")))
table.fails("not-refused", "a refusal", {"cache_replay": {"fixture": "fine.json", "reject": "infeasible"}})
table.fails("refused", "a report", {"cache_replay": {"fixture": "early.json", "expect": {}}})
test_step = table.test()
