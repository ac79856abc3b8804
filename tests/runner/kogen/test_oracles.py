"""The v13 oracles, each against evidence that is right and against each way of being wrong."""

from kogen_runner.kogen.projections import TOOLS
from trials import Table, check, http, kogen, request, user, write

table = Table(fake=True, script=[{"id": "any", "repeat": "always", "reply": {"text": "ok"}}], fixture="empty")

SCHEMAS = [{"name": name, "parameters": {}} for name in TOOLS]
LEAD = {"role": "developer", "content": "Shared."}


def turn(*texts, thread="t", lead=LEAD, **fields):
    return request({"tools": SCHEMAS, "store": False, **fields, "input": [lead, *map(user, texts)]}, thread_id=thread)


def prefix(**keys):
    return check(v13={"kind": "prefix", "select": [{"index": 0}, {"index": 1}], **keys})


table.passes("prefix", http(turn("a"), turn("a", "b")), prefix(forbidden=["secret"]))
table.passes("prefix-across-sessions", http(turn("a"), turn("b", thread="u")), prefix(cross_session=True))
PARAGRAPHS = [turn("a", thread=name, lead=user("x"), instructions=f"Shared.\n\n{name}") for name in "tu"]
table.passes("prefix-first-paragraph", http(*PARAGRAPHS), prefix(cross_session=True))
for name, (saying, second) in {
    "lead": ("shared instructions", turn("a", "b", lead=LEAD | {"content": "Other."})),
    "tools": ("tool schemas", turn("a", "b", tools=SCHEMAS[1:])),
    "store": ("store", turn("a", "b", store=True)),
    "stateful": ("previous_response_id", turn("a", "b", previous_response_id="r")),
    "thread": ("thread-id", turn("a", "b", thread="u")),
    "rewritten": ("input[1]", turn("c", "b")),
    "model": ("model", turn("a", "b", model="other")),
}.items():
    table.fails(f"prefix-{name}", saying, http(turn("a"), second), prefix())
table.fails("prefix-forbidden", "not to contain", http(turn("a"), turn("a", "b")), prefix(forbidden=["Shared"]))
table.fails("prefix-shared-thread", "a different one", http(turn("a"), turn("b")), prefix(cross_session=True))
table.fails("prefix-empty", "static prefix", http(turn("a", lead=user("x")), turn("a", "b", lead=user("x"))), prefix())
table.fails(
    "prefix-ambiguous", "2 such", http(turn("a"), turn("a", "b")), prefix(select=[{"step": "any"}, {"index": 1}])
)

REPORT = {"advisory_items": [], "acceptance": [{"demoted": False}], "verdict": "unverified"}
OBSERVED = {"event": "audit", "mode": "observational"}


def audited(report, *events, **keys):
    steps = [{"synthetic_run": {"events": list(events)}}, write("report", report), kogen("cat report; echo")]
    return [*steps, check(v13={"kind": "audit", **keys})]


table.passes("audit", *audited(REPORT | {"findings": ["A Warning"]}, OBSERVED, require_warning=True))
table.fails("audit-no-warning", "a warning", *audited(REPORT, OBSERVED, require_warning=True))
table.passes("audit-warnings", *audited(REPORT, OBSERVED | {"warnings": ["x"]}, require_warning=True))
table.fails("audit-empty-warnings", "a warning", *audited(REPORT, OBSERVED | {"warnings": []}, require_warning=True))
table.fails("audit-mode", "mode", *audited(REPORT, OBSERVED | {"mode": "demoting"}))
table.fails("audit-demotion-event", "acceptance_demoted", *audited(REPORT, {"event": "acceptance_demoted"}))
table.fails("audit-no-report", "the last stdout", check(v13={"kind": "audit"}))
for key, value in {
    "advisory_items": ["A1"],
    "acceptance": [{"demoted": True}],
    "verdict": "green-with-advisory-tests",
}.items():
    table.fails(f"audit-{key}", key, *audited(REPORT | {key: value}))

TALK = {
    "conversation_id": "c",
    "model": "m",
    "effort": "e",
    "logical_turns": 1,
    "validation_passes": 1,
    "style_repairs": 0,
}
RECEIPT = {
    "schema": 1,
    "profile": "shape-v1.3",
    "outcome": "success",
    "roles": {},
    "repairs": {},
    "finish_guards": 0,
    "conversations": [TALK],
    "validation_passes": 1,
    "http_attempts": 1,
    "elapsed_ms": 900_000,
    "tokens": {"input": 100, "cached_input": 20, "output": 30, "reasoning": 10},
    "unknown_usage_attempts": 0,
}


def shaped(receipt, *more):
    steps = [http(turn("a")), write("{state_root}/x/shape-accounting.json", receipt), *more]
    return [*steps, check(v13={"kind": "shape", "expected": {"outcome": "success"}})]


table.passes("shape", *shaped(RECEIPT))
table.fails(
    "shape-two-receipts", "exactly one", *shaped(RECEIPT, write("{state_root}/y/shape-accounting.json", RECEIPT))
)
table.fails("shape-same-conversation", "conversation ids", *shaped(RECEIPT | {"conversations": [TALK, TALK]}))
for key, value in {
    "outcome": "failure",
    "conversations": [TALK | {"logical_turns": 61}],
    "validation_passes": 2,
    "http_attempts": 2,
    "elapsed_ms": -1,
    "tokens": RECEIPT["tokens"] | {"input": 120},
    "unknown_usage_attempts": 1,
}.items():
    table.fails(f"shape-{key}", key, *shaped(RECEIPT | {key: value}))

FILES = {"f": {"text": "x\n", "mode": "100755"}, "l": {"text": "f", "mode": "120000"}, "gone": None}
WORKSPACE = "{state_root}/{run_id}-R1"
WORK = [
    {"synthetic_run": {"events": [{"event": "cleanup_failure", "workspace": "a" * 32 + "-R1"}], "run_id": "a" * 32}},
    {
        "sh": [
            f"set -e; git clone -q $ORIGIN {WORKSPACE}; cd {WORKSPACE}",
            "echo x >f; chmod +x f; ln -s f l; tar cf ../a.tar ./f ./l",
            "git add -A; git commit -qm x; git push -q origin HEAD:refs/kogen/saved",
        ]
    },
    {"sh": "cp {state_root}/a.tar a.tar"},
    write("{state_root}/a.tar.json", {"sha256": "{sha256_file:a.tar}", "files": []}),
]
RECORD = {"verification": "unverified", "base": "b", "workspace": "w"}
BY_REF = RECORD | {"ref": "refs/kogen/saved", "tree": "{var:tree}"}
BY_ARCHIVE = RECORD | {"archive": "{state_root}/a.tar"}


def recovered(records, files=FILES, pending=False, **keys):
    tree = {"git": ["log", "-1", "--format=%T", "refs/kogen/saved"], "in": "origin", "capture": {"tree": r"\w+"}}
    record = write("{run_dir}/run.json", {"slug": "greet", "recovery": records, "cleanup_pending": pending})
    return [*WORK, tree, record, check(v13={"kind": "recovery", "files": files, **keys})]


for how, options in {
    "ref": ([BY_REF], {}),
    "archive": ([BY_ARCHIVE], {}),
    "pending": ([], {"pending": True, "allow_pending": True}),
}.items():
    records, keys = options
    table.passes(f"recovery-{how}", *recovered(records, **keys))
    for name, wrong in {"text": {"text": "y\n", "mode": "100755"}, "mode": {"text": "x\n"}, "deleted": None}.items():
        table.fails(f"recovery-{how}-{name}", ": f: expected", *recovered(records, FILES | {"f": wrong}, **keys))
table.fails("recovery-none", "recovery", *recovered([]))
table.fails("recovery-pending-not-allowed", "cleanup_pending", *recovered([], pending=True))
table.fails("recovery-wrong-tree", "the recorded tree", *recovered([BY_REF | {"tree": "{base_tree}"}]))
table.fails("recovery-verified", "verification", *recovered([BY_REF | {"verification": "green"}]))
corrupt = recovered([BY_ARCHIVE])
corrupt.insert(-1, write("{state_root}/a.tar", "x", append=True))
table.fails("recovery-manifest", "sha256", *corrupt)

KEYED = """import hashlib, json, sys, urllib.request as u
key = hashlib.sha256("\\0".join(["kogen:responses:v1", *sys.argv[2:]]).encode()).hexdigest()
u.urlopen(sys.argv[1], json.dumps(dict(prompt_cache_key=key)).encode()).read()"""
for stage, status in (("plan", "pass"), ("other", "fail")):
    ask = {"run": ["{python}", "-c", KEYED, "{fake_url}/v1/responses", "{run_dir}", stage]}
    staged = {"synthetic_run": {"events": [{"event": "model_stage", "stage": "plan"}]}}
    table.add(f"prompt_cache_keys-{status}", status, [staged, ask, check(prompt_cache_keys=True)])

test_oracle = table.test()
