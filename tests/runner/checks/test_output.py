import hashlib

from kogen_runner.checks.output import Expect, WatchFrames
from trials import Table, kogen

PAGE = "Usage: demo\n"
PIN = {"sha256": hashlib.sha256(PAGE.encode()).hexdigest(), "length": len(PAGE)}
table = Table({"data/page.txt": "\ufeffone\r\ntwo\r\n", "data/pages.json": {"demo.txt": PIN}}, fixture="none")

TWO, WARNING = "echo one; echo two", "echo 'land: warning: dirty' >&2"
FRAMES = r"printf 'a\nx\n\nb\n\nc\n'"
# Each key: a command, a value that holds for it, and values that must not.
EXPECTATIONS = {
    "exit": ("exit 3", [2, 3], 0, [1, 2]),
    "stdout": (TWO, ["one\n", {"lines": ["two"]}], "one\ntwo", "one\n", ""),
    "stderr": ("echo oh >&2", "oh\n", "", "o"),
    "stdout_lines": (TWO, ["one", "~t.o"], ["one"], ["one", "~t"], ["one", "two", ""], ["two", "one"]),
    "stderr_lines": (WARNING, ["~land: .*"], ["land"], []),
    "stdout_starts_lines": (TWO, ["~o.e"], ["two"], ["one", "two", "three"]),
    "stdout_regex": (TWO, ["^one", "two"], "^two", ["one", "three"]),
    "stdout_not_regex": (TWO, "^two", ["three", "n"]),
    "stderr_regex": (WARNING, "dirty", "clean"),
    "stdout_contains": (TWO, ["e\nt", "one"], ["one", "three"]),
    "stdout_not_contains": (TWO, "three", ["three", "two"]),
    "stderr_contains": (WARNING, "dirty", "clean"),
    "stdout_json": ("""echo '{"a": 1, "b": 2}'""", {"a": 1}, {"a": True}, None),
    "stdout_jsonl": ("echo 1; echo 2", [1, "$int"], [1]),
    "stdout_empty": (TWO, False, True),
    "max_wall_ms": ("sleep 0.05", 600_000, 10),
    "watch_frames": (FRAMES, {"min": 3, "max": 3, "first_contains": "x", "last_contains": "c"}, {"min": 4}, {"max": 2}),
}
for key, (script, holds, *breaks) in EXPECTATIONS.items():
    table.passes(f"{key}-holds", kogen(script, expect={key: holds}))
    for number, value in enumerate(breaks):
        table.fails(f"{key}-breaks-{number}", "step 1 (run kogen -c ", kogen(script, expect={key: value}))

# Each switch: a command that breaks the rule which it lifts.
SWITCHES = {
    "utf8_lines": (False, r"printf 'a\r\n'", "carriage return"),
    "no_trailing_spaces": (False, "echo 'a '", "trailing space"),
    "stderr_any": (True, "echo debug >&2", "progress and warning lines"),
}
for key, (value, script, saying) in SWITCHES.items():
    table.passes(f"{key}-lifted", kogen(script, expect={key: value}))
    table.fails(f"{key}-by-default", saying, kogen(script))

table.fails("no-last-newline", "a newline at the end", kogen("printf a"))
table.fails("invalid-utf8", "0xff", kogen(r"printf '\377\n'", expect={"utf8_lines": False}))
table.fails("invalid-utf8-on-stderr", "0xff", kogen(r"printf '\377' >&2", expect={"stderr_any": True}))
table.fails(
    "a-bad-byte-is-no-replacement-character", "stdout", {"sh": r"printf '\377\n'", "expect": {"stdout": "\ufffd\n"}}
)
table.passes("any-shaper-line", kogen("echo 'shaper is busy' >&2"))
table.fails("exact-shaper-lines-in-format", "§1.1", kogen("echo 'shaper is busy' >&2"), profile="format")
table.passes("signal-reads-as-128-plus", kogen("kill -TERM $$", expect={"exit": 143}))
table.passes("golden-from-a-windows-file", kogen(TWO, expect={"stdout": {"data": "page.txt"}}))
table.errs("golden-file-missing", 'did you mean "page.txt"', kogen(TWO, expect={"stdout": {"data": "pag.txt"}}))
table.passes("literal-tilde", kogen("echo '~a'", expect={"stdout_lines": ["\\~a"]}))
table.fails("json-is-one-line", "exactly one line", kogen("echo [; echo ]", expect={"stdout_json": []}))
table.fails("json-unparseable", "JSON", kogen("echo nope", expect={"stdout_json": "$any"}))
table.fails("repeated-frame", "only on a change", kogen(r"printf 'a\n\na\n'", expect={"watch_frames": {}}))
table.passes(
    "repeated-frame-allowed", kogen(r"printf 'a\n\na\n'", expect={"watch_frames": {"distinct_consecutive": False}})
)
table.fails("first-frame", "first frame", kogen(FRAMES, expect={"watch_frames": {"first_contains": "b"}}))
table.fails("last-frame", "last frame", kogen(FRAMES, expect={"watch_frames": {"last_contains": "b"}}))
table.fails("unresolved-placeholder", "{run_id}", kogen("true", expect={"stdout_not_contains": "{run_id}"}))
table.fails(
    "long-text-shows-its-difference",
    "9999",
    kogen("seq 9999", expect={"stdout": {"lines": [*map(str, range(1, 9999)), "x"]}}),
)
pinned = {"stdout": ["oops\n", {"page": "demo.txt"}]}
table.pair(
    "pinned-page",
    [],
    kogen("echo oops; echo Usage: demo", expect=pinned),
    kogen("echo oops; echo Usage: Demo", expect=pinned),
)

test_expectation = table.test()


def test_every_key_is_tried_both_ways():
    assert {*EXPECTATIONS, *SWITCHES} == set(Expect.__struct_fields__)
    assert all(key in str(table.cases) for key in WatchFrames.__struct_fields__)
