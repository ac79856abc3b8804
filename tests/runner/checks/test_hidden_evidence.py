"""What an implementation keeps out of sight is missing evidence, and never a pass."""

import os
import shutil
import subprocess

import pytest

from trials import COMMAND, Run, Table, check, http, kogen, request, require, user, write, write_suite

ASK = request({"input": [user("hello")]}, authorization="Bearer a-token-of-some-length")
SCRIPT = [{"reply": {"text": "hi"}}]


def locked(folder, name, mode="000", text="x"):
    return kogen(f"mkdir -p {folder} && echo {text} >{folder}/{name} && chmod {mode} {folder}")


locks = Table()
for mode in ("000", "100", "400"):
    locks.fails(f"glob-{mode}", "permission denied", locked("a/b", "c", mode), check(glob_count={"a/*/c*/../c": 0}))
    locks.fails(f"status-{mode}", "step 2 (", locked("new", "file", mode), check(checkout_clean=True))
locks.fails("glob-star", "permission denied", locked("a", "c"), check(glob_count={"a/*": 0}))
locks.fails("glob-deep", "permission denied", locked("a/b/c", "d.tmp"), check(glob_count={"a/**/*.tmp": 0}))
locks.passes("glob-elsewhere", locked("a/b", "c"), check(glob_count={"a/*": 1, "lib/*.txt": 1, "none/*/x": 0}))
locks.passes(
    "wait-beside-a-lock",
    locked("a/b", "c"),
    write("a/open/c", ""),
    {"wait_until": {"file_exists": "a/*/c"}},
)
locks.fails("snapshot", "step 3 (", {"snapshot": "s"}, locked("new", "file"), check(checkout_unchanged="s"))
locks.fails("checkout", "step 2 (assert)", kogen("chmod 000 ."), check(checkout_clean=True))
locks.fails(
    "refs",
    "permission denied",
    kogen("cd {origin} && git update-ref refs/kogen/claim main && chmod 000 refs/kogen"),
    check(ref_count={"refs/kogen/": 0}),
)
locks.fails(
    "secrets",
    "permission denied",
    http(ASK),
    locked("{home}/logs", "log", text="a-token-of-some-length"),
    check(no_secrets={"paths": ["{home}"]}),
    fake=True,
    script=SCRIPT,
)
locks.fails(
    "receipt",
    "permission denied",
    write("{state_root}/a/shape-accounting.json", {}),
    locked("{state_root}/b", "shape-accounting.json"),
    check(v13={"kind": "shape"}),
)


@pytest.fixture(scope="module")
def locked_out(tmp_path_factory):
    """Root reads any folder, and so does a worker in a user namespace of its own."""
    folder, ordinary = tmp_path_factory.mktemp("locks"), []
    if os.geteuid() == 0:
        ordinary = ["unshare", "--map-user=1000", "--map-group=1000"]
        require(shutil.which("unshare") and subprocess.run([*ordinary, "true"]).returncode == 0, "a user namespace")
    suite = write_suite(folder / "suite", locks.cases)
    run = [COMMAND, "run", "--suite", suite, "--kogen", "/bin/sh", "--workdir", folder / "work", "--network", "host"]
    yield Run(subprocess.run([*ordinary, *run], capture_output=True, text=True), folder / "work" / "results.jsonl")
    subprocess.run(["chmod", "-R", "u+rwx", folder], check=True)


@pytest.mark.parametrize("name", locks.cases)
def test_a_locked_folder(locked_out, name):
    status, saying = locks.wanted[name]
    assert locked_out.cases[name]["status"] == status, locked_out.said(name)
    assert saying in locked_out.said(name).lower()


table = Table()
RESET = {"fake": {"reset": True}}
table.fails("unmatched-after-a-reset", "final: unmatched requests", RESET, http(ASK), fake=True)
table.passes("a-reset-clears-unmatched-requests", http(ASK), RESET, fake=True)
table.passes("matched-before-a-reset", http(ASK), RESET, check(fake_request_count=0), fake=True, script=SCRIPT)
table.fails(
    "refused-token",
    "final: unmatched requests",
    http(ASK),
    fake=True,
    fake_config={"require_token": True},
)
table.fails(
    "two-keys-become-one",
    "step 2 (assert)",
    kogen("echo same", capture={"a": "same", "b": "same"}),
    check(files={"{var:a}": True, "{var:b}": False}),
)
table.fails("no-skip-on-request", "exit status", kogen("touch {stubs}/mix.wanted; exit 1", expect={"exit": 0}))
table.fails(
    "null-cache-key",
    "model_stage",
    {"synthetic_run": {"events": [{"event": "model_stage", "thread_id": "t", "conversation_id": "t"}]}},
    http(request({"input": [user("hello")], "prompt_cache_key": None}, thread_id="t")),
    check(fake_request_sequences=[{"select": [{}], "journal_identity": True}]),
    fake=True,
    script=SCRIPT,
)
BYTES = [kogen(r"printf 'a\377' >f"), {"capture": {"from": "file", "path": "f", "var": "v"}}]
table.fails("bytes-in-argv", "exit status", *BYTES, kogen("exit 1 # {var:v}", expect={"exit": 0}))
table.passes("bytes-in-a-passing-argv", *BYTES, kogen("true # {var:v}"))
table.errs("bytes-in-an-error", "cannot start", *BYTES, {"run": ["{var:v}"]})
table.passes("bytes-in-stdin", *BYTES, kogen("cmp - f", stdin="{var:v}", expect={"exit": 0}))
table.fails(
    "bytes-in-a-ref",
    "step 2 (",
    kogen(r"git update-ref refs/x/$(printf '\377') HEAD"),
    check(refs_in="checkout", ref_count={"refs/x/": 0}),
)
table.fails("flood-unawaited", "printed more than", kogen("yes", background="b"), {"wait_until": {"exited": "b"}})
HASTY = """
import os, socket, sys
socket.create_connection(("127.0.0.1", int(sys.argv[1]))).sendall(sys.argv[2].encode())
os._exit(0)
"""
table.passes(
    "sender-does-not-wait",
    {"run": ["{python}", "-IS", "-c", HASTY, "{fake_port}", ASK]},
    check(fake_request_count=1),
    fake=True,
    allow_unmatched=True,
    rows=[{}] * 30,
)
test_hidden = table.test()
