import os
import subprocess

import pytest

from kogen_control.custody import process
from kogen_control.custody.git import Repo
from kogen_control.custody.workspace import Workspace


@pytest.fixture(params=["sha1", "sha256"])
def origin(request, tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", f"--object-format={request.param}", tmp_path / "origin"], check=True)
    yield Repo(str(tmp_path / "origin"), request.param)
    process.release()


def commit(repo, files, parent=None):
    sha = repo.store_commit(repo.store_tree(files), parent, "A commit\n")
    assert repo.swap_ref("refs/heads/main", sha, parent)
    return sha


def clone(origin, base, tmp_path):
    workspace = Workspace(str(tmp_path / "work"), origin, base, str(tmp_path / "private"))
    workspace.clone()
    return workspace


def test_stored_objects_are_sound_to_git(origin):
    files = {"a.b": b"1", "a/c": b"2", "a-d/e/f": b"", "a0": b"\xff"}
    sha = commit(origin, files)
    assert origin.run("fsck", "--strict").code == 0
    assert origin.objects([f"{sha}:{path}" for path in [*files, "gone"]]) == [*files.values(), None]


def test_an_edit_of_the_same_size_is_seen_and_can_be_undone(origin, tmp_path):
    workspace = clone(origin, commit(origin, {"bell": b"0"}), tmp_path)
    trees = [workspace.tree()]
    for digit in "123":
        (tmp_path / "work/bell").write_text(digit)
        trees.append(workspace.tree())
    (tmp_path / "work/new").write_text("x")
    workspace.reset_to(trees[0])
    assert len(set(trees)) == 4
    assert sorted(os.listdir(workspace.path)) == [".git", "bell"]
    assert workspace.tree() == trees[0]


def test_a_candidate_is_replayed_on_a_moved_base(origin, tmp_path):
    base = commit(origin, {"ours": b"0\n", "both": b"0\n"})
    workspace = clone(origin, base, tmp_path)
    workspace.put("ours", b"1\n")
    workspace.put("both", b"1\n")
    candidate = workspace.store_commit(workspace.tree(), base, "Candidate\n")
    tip = commit(origin, {"ours": b"0\n", "both": b"2\n", "theirs": b"2\n"}, base)
    assert workspace.replay(candidate, tip) == ["both"]
    assert [(tmp_path / "work" / name).read_text() for name in ("ours", "theirs")] == ["1\n", "2\n"]
    assert workspace.push(candidate, "refs/kogen/kept").code == 0
    assert workspace.push(tip, "refs/kogen/kept").code != 0


def test_a_file_is_never_written_through_a_link(origin, tmp_path):
    workspace = clone(origin, commit(origin, {"bell": b"0"}), tmp_path)
    (tmp_path / "outside").mkdir()
    (tmp_path / "work/test").symlink_to(tmp_path / "outside")
    workspace.put("test/one", b"1")
    assert os.listdir(tmp_path / "outside") == []
    assert (tmp_path / "work/test/one").read_text() == "1"
