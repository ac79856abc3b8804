from kogen_runner.checks.files import FileCheck
from trials import Table, check, kogen, write

table = Table(fixture="empty")

MAKE = {"sh": """printf 'one\\ntwo\\n' | tee a >twin; chmod 640 a; ln -s a link; mkdir d; touch d/y d/x; mkfifo pipe
    echo '{"n": 1}' >j; printf '1\\n2\\n' >jl; printf 'x' >run; chmod 755 run"""}  # fmt: skip
# Each key: a path, a value that holds for it, and one that must not.
KEYS = {
    "exists": ("a", True, False),
    "is_symlink": ("link", True, False),
    "link_target": ("link", "a", "twin"),
    "mode": ("a", "0640", "600"),
    "executable": ("run", True, False),
    "entries": ("d", ["x", "y"], ["x"]),
    "text": ("a", {"lines": ["one", "two"]}, "one\n"),
    "bytes_b64": ("run", "eA==", "eQ=="),
    "same_as": ("a", "twin", "j"),
    "regex": ("a", "^two$", "^wo"),
    "contains": ("a", ["one", "two"], ["one", "three"]),
    "not_contains": ("a", "three", "two"),
    "json": ("j", {"n": 1}, {"n": 2}),
    "jsonl": ("jl", [1, 2], [2, 1]),
    "lines": ("a", ["one", "~t.*"], ["one"]),
}
for key, (path, holds, breaks) in KEYS.items():
    table.pair(key, [MAKE], check(files={path: {key: holds}}), check(files={path: {key: breaks}}))

table.pair("absent", [], check(files={"nope": False}), check(files={"nope": True}))
table.fails("content-of-a-missing-file", "no such file", check(files={"nope": {"not_contains": "x"}}))
table.fails("content-of-a-folder", "a folder", MAKE, check(files={"d": {"not_contains": "x"}}))
table.fails("content-of-a-pipe", "a special file", MAKE, check(files={"pipe": {"not_contains": "x"}}))
table.fails("entries-of-a-file", "not a directory", MAKE, check(files={"a": {"entries": "$any"}}))
table.fails(
    "a-huge-file",
    "at most 64 MiB",
    {"sh": "dd of=big bs=1048576 seek=9000 count=0"},
    check(files={"big": {"not_contains": "x"}}),
)
table.fails(
    "a-dangling-link-exists", "it exists", {"symlink": {"path": "l", "target": "nope"}}, check(files={"l": False})
)
table.fails("all-failures-are-reported", "second", check(files={"first": True}, glob_count={"second": 1}))
table.passes("outside-the-case-folder", check(files={"/bin/sh": True}))
table.pair("json_file_lines", [MAKE], check(json_file_lines={"jl": {"$len": 2}}), check(json_file_lines={"a": "$any"}))
table.pair(
    "glob_count", [MAKE], check(glob_count={"d/*": 2, "{checkout}/j*": {"$ge": 2}}), check(glob_count={"d/*": 1})
)

LONG = kogen(f"git version; sh -c : {'é' * 50}")
table.pair("argv_max", [LONG], check(argv_max=100), check(argv_max=99), argv_log=True)
table.pair(
    "argv_max-in-tmp",
    [LONG],
    check(argv_max=100, glob_count={"{argv_log}": 1}),
    check(argv_max=99),
    argv_log={"target": "TMP"},
)
table.pair(
    "argv_max-in-tmpdir",
    [LONG],
    check(argv_max=100),
    check(argv_max=99),
    argv_log={"target": "TMPDIR", "path": "{tmp}/argv.log"},
)
table.fails("argv_max-without-a-log", "argv_log", check(argv_max=100))
table.passes(
    "own-git-is-not-logged",
    write("x", ""),
    {"commit": "x" * 200},
    check(files={"{argv_log}": {"text": ""}}),
    argv_log=True,
)

CAPTURED = kogen("echo id=7", capture={"id": r"id=(\d)"})
table.pair("vars", [CAPTURED], check(vars={"id": "7"}), check(vars={"id": "8"}))
table.fails("vars-never-captured", "variable id", check(vars={"id": {"$not": "8"}}))
table.passes("empty-checks-are-valid", check(vars={}, files={}))

test_assertion = table.test()


def test_every_key_is_tried_both_ways():
    assert set(KEYS) == set(FileCheck.__struct_fields__)
