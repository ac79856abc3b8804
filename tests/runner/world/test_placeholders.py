import hashlib
import random
from types import SimpleNamespace

from kogen_runner.world.placeholders import PLACEHOLDERS, expand
from trials import Table, kogen, write


def sha(data):
    return hashlib.sha256(data).hexdigest()


def origin(name):
    return f'git -C "$ORIGIN" rev-parse {name}'


HASH, RUN = sha(b"intent\0test"), "b" * 32
DIGEST = "import hashlib; print(hashlib.sha256(input().encode()).hexdigest()[:10])"
KEY = f"checkout-$(echo $CHECKOUT | {{python}} -c '{DIGEST}')"
# Each placeholder, and a command that finds its value by other means.
VALUES = {
    **{f"hash{n}": f"echo {HASH[:n]}" for n in (6, 8, 64)},
    **{name: f'echo "$CASE_DIR/{name}"' for name in ("checkout", "home", "tmp", "stubs", "nowhere")},
    "abs:lib": 'echo "$PWD/lib"',
    "absent_sha": f"echo {sha(b'kogen:absent')}",
    "approval8": f"{origin('main')} | cut -c1-8",
    "approval_commit:greet": origin("main"),
    "approval_commit:other": "echo",
    "argv_log": 'echo "$CASE_DIR/stubs/argv.log"',
    "auth_path": 'echo "$KOGEN_AUTH_PATH"',
    "base": "echo main",
    "base_sha": origin("main"),
    "base_sha:nope": "echo",
    "base_sha8:main": f"{origin('main')} | cut -c1-8",
    "base_tree": origin("main:"),
    "case": "cd .. && pwd -P",
    "case_id": "echo values",
    "data": "cd ../../../suite && echo $PWD/data",
    "fake_port": 'echo "${KOGEN_AUTH_URL##*:}"',
    "fake_url": 'echo "$KOGEN_AUTH_URL"',
    "head_sha": "git rev-parse HEAD",
    "id8": f"echo {RUN[:8]}",
    "intent_sha": f"echo {sha(b'intent')}",
    "kogen": "echo /bin/sh",
    "origin": "git remote get-url origin",
    "python": "{python} -c 'import sys; print(sys.executable)'",
    "ref:refs/heads/main": origin("main"),
    "run_dir:greet": f'echo "$STATE_ROOT/runs/{RUN}"',
    "run_id": f"echo {RUN}",
    "sha256_file:lib/greet.txt": f"echo {sha(b'changed')}",
    "sha256_origin:lib/greet.txt": "echo " + sha(b"Hello!\n"),
    "state_key": f"echo {KEY}",
    "state_root": f'echo "$HOME/.kogen/workspaces/{KEY}"',
    "templates": "cd ../../../suite && echo $PWD/cases/_templates",
    "var:last_stdout": "printf 'said\\n\\n'",
}
table = Table()
table.passes(
    "values",
    {"push": "HEAD:refs/kogen/intents/greet"},
    {"intent": {"intent_text": "intent", "test_text": "test"}},
    write("lib/greet.txt", "changed"),
    {"synthetic_run": {"run_id": RUN, "age_ms": 1000}},
    {"synthetic_run": {"run_id": "c" * 32, "age_ms": 900_000}},
    kogen("echo said"),
    *({"sh": command, "expect": {"stdout": f"{{{name}}}\n"}} for name, command in VALUES.items()),
)
table.passes(
    "expect-is-expanded-after-the-command",
    kogen("git commit -q --allow-empty -m x; git rev-parse HEAD", expect={"stdout": "{head_sha}\n"}),
)
test_values = table.test()


def test_every_placeholder_is_tried():
    assert {name.partition(":")[0] for name in VALUES} == set(PLACEHOLDERS)


async def test_expansion_replaces_known_names_once_and_nothing_else():
    rng = random.Random(5)
    world = SimpleNamespace(variables={"a": "{var:b}", "b": r"\1 $& é"}, case=SimpleNamespace(id="{case_id}"))
    known = {"{var:a}": "{var:b}", "{var:b}": r"\1 $& é", "{case_id}": "{case_id}"}
    inert = ["{path}", "{2,8}", "{}", "{ base }", "{var:a b}", "${X}", "{Case}", "text", "\n", "}"]
    for _ in range(500):
        pieces = rng.choices([*known, *inert], k=rng.randint(0, 6))
        text, wanted = "".join(pieces), "".join(known.get(piece, piece) for piece in pieces)
        value = {text: [text, 1, None, {"k": text}]}
        assert await expand(world, value) == {wanted: [wanted, 1, None, {"k": wanted}]}
        assert value == {text: [text, 1, None, {"k": text}]}
