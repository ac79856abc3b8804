from trials import Table, check, write

table = Table()


def past(letter, *events, **keys):
    return {"synthetic_run": {"run_id": letter * 32, "events": list(events), **keys}}


PLAN, REPAIR = {"event": "plan", "difficulty": "easy"}, {"event": "repair"}
RUNS = [past("b", PLAN, age_ms=9000), past("c", PLAN, age_ms=8000), past("a", PLAN, REPAIR, REPAIR, age_ms=7000)]
KEYS = {
    "subsequence": (["started", {"difficulty": "easy"}, "repair", "repair"], ["repair", "plan"]),
    "contains": (["repair", PLAN], [PLAN | {"difficulty": "hard"}]),
    "absent": (["audit", PLAN | {"difficulty": "hard"}], ["audit", "plan"]),
    "count": ({"repair": 2, "audit": 0, "plan": {"$ge": 1}}, {"repair": 1}),
    "each": ({"ts": "$int"}, {"event": "started"}),
    "all": ({"$len": 5}, {"$len": 4}),
    "first": ("started", "plan"),
    "last": ({"event": "finished", "status": "failed"}, {"status": "landed"}),
    "sequence_equal": ([0, 1], [1, 2]),
}
for key, (holds, breaks) in KEYS.items():
    table.pair(key, RUNS, check(events={key: holds}), check(events={key: breaks}))

table.pair("run", RUNS, check(events={"run": 0, "absent": ["repair"]}), check(events={"run": 3}))
table.pair("slug", RUNS, check(events={"slug": "greet"}), check(events={"slug": "other"}))
table.pair(
    "run_json", RUNS, check(run_json={"match": {"run_id": "a" * 32}}), check(run_json={"match": {"run_id": "c" * 32}})
)
table.pair("runs_count", RUNS, check(runs_count={"greet": 3, "*": 3, "other": 0}), check(runs_count={"*": 2}))

NOTHING_BAD, JOURNAL = check(events={"absent": ["audit"]}), "{run_dir}/events.jsonl"
table.fails("no-run", "0 runs", NOTHING_BAD)
table.fails("no-journal", "no such file", past("a"), {"remove": JOURNAL}, NOTHING_BAD)
table.fails("empty-journal", "an empty journal", past("a"), write(JOURNAL, ""), NOTHING_BAD)
table.fails("torn-journal", "line 3", past("a"), write(JOURNAL, '{"event": "au', append=True), NOTHING_BAD)
table.fails("journal-of-numbers", "one JSON object a line", past("a"), write(JOURNAL, "7\n"), NOTHING_BAD)
table.fails("corrupt-run-json", "JSON", past("a"), write("{run_dir}/run.json", "{"), check(runs_count={"greet": 0}))

test_assertion = table.test()
