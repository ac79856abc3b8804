from trials import Table, check, write

table = Table()
MAIN, TAG = "refs/heads/main", {"git": ["tag", "mine"]}

table.pair("refs-exist", [], check(refs={MAIN: True, "refs/kogen/claim": False}), check(refs={MAIN: False}))
table.pair(
    "refs-value", [], check(refs={MAIN: "{base_sha}", "main": "$sha"}), check(refs={MAIN: {"$not": "{base_sha}"}})
)
table.fails("refs-missing-is-not-different", "nothing", check(refs={"refs/heads/nope": {"$not": "abc"}}))
table.pair(
    "refs_in", [TAG], check(refs={"refs/tags/mine": True}, refs_in="checkout"), check(refs={"refs/tags/mine": True})
)
table.pair("ref_count", [], check(ref_count={"refs/heads/": 1, "refs/kogen/": 0}), check(ref_count={"refs/": 0}))
table.fails(
    "refs-of-a-wrecked-origin", "for-each-ref", {"sh": 'rm "$ORIGIN/HEAD"'}, check(refs={"refs/kogen/claim": False})
)
table.fails("refs-without-a-repository", "a folder", check(ref_count={"refs/": 0}), fixture="none")

SUBJECT = ["log", "--format=%s"]
table.pair(
    "git",
    [],
    check(git=[{"args": SUBJECT, "stdout": "Initial kt fixture\n"}]),
    check(git=[{"args": SUBJECT, "stdout": ""}]),
)
table.pair(
    "git-exit", [], check(git=[{"args": ["show", "nope"], "exit": 128}]), check(git=[{"args": ["show", "nope"]}])
)
COUNT = {"args": ["rev-list", "--count", "HEAD"], "in": "checkout"}
table.pair("git-json", [], check(git=[COUNT | {"json": 1}]), check(git=[COUNT | {"json": 2}]))

table.pair("clean", [write("build/ignored", "")], check(checkout_clean=True), check(checkout_clean=False))
table.fails("untracked-is-not-clean", "new/file", write("new/file", ""), check(checkout_clean=True))
DIRTY = [write("lib/greet.txt", "one"), write("loose", "one"), {"snapshot": "s"}]
table.passes("unchanged", *DIRTY, check(checkout_unchanged="s"))
CHANGES = {
    "dirty-bytes": write("lib/greet.txt", "two"),
    "untracked-bytes": write("loose", "two"),
    "untracked-mode": {"sh": "chmod +x loose"},
    "index": {"git": ["add", "loose"]},
    "head": {"git": ["commit", "-q", "--allow-empty", "-m", "x"]},
    "branch": {"git": ["switch", "-q", "-c", "other"]},
}
for name, change in CHANGES.items():
    table.fails(f"changed-{name}", "the checkout's", *DIRTY, change, check(checkout_unchanged="s"))
table.fails("snapshot-never-taken", 'a snapshot "s"', check(checkout_unchanged="s"))

test_assertion = table.test()
