"""Workspaces and their trees (§5.4).

Kogen looks at a workspace through a git directory of its own, so that nothing in the workspace's `.git`
(hooks, filters, excludes, a moved HEAD) can change what it sees or run anything.
"""

import os

from kogen_control.common import Failure, bytes_of, remove, write
from kogen_control.custody.git import Output, Repo, git

PRIVATE_CONFIG = """\
[core]
repositoryformatversion = 1
excludesFile = /dev/null
attributesFile = /dev/null
quotePath = false
[extensions]
objectformat = {}
[user]
name = Kogen
email = kogen@localhost
"""
NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
RECEIVE_PACK = "--receive-pack=git -c core.hooksPath=/dev/null -c receive.autogc=false receive-pack"
CLONE_ATTEMPTS = 3


class Workspace(Repo):
    """A folder of files, seen as changes on top of the commit `base` of the repository `source`."""

    def __init__(self, path: str, source: Repo, base: str, git_dir: str) -> None:
        super().__init__(git_dir, source.object_format)
        self.path = path
        self.source = source
        self.base = base
        self._seen: tuple[object, str] = (None, "")
        os.makedirs(f"{git_dir}/refs")
        write(f"{git_dir}/HEAD", f"{base}\n".encode())
        write(f"{git_dir}/config", PRIVATE_CONFIG.format(source.object_format).encode())
        write(f"{git_dir}/objects/info/alternates", bytes_of(f"{source.git_dir}/objects\n"))

    def clone(self) -> None:
        options = ["-q", "--local", "--no-hardlinks", "--no-checkout", "--template="]
        for _ in range(CLONE_ATTEMPTS):  # copying objects fails if a push renames one meanwhile
            cloned = git(["clone", *options, self.source.git_dir, self.path], self.git_dir, env=NO_USER_CONFIG)
            if not cloned.code:
                break
        cloned.checked()
        git(["checkout", "-q", "--detach", self.base], self.path, env=NO_USER_CONFIG).checked()

    def run(self, *args: str, stdin: bytes = b"") -> Output:
        return git([f"--git-dir={self.git_dir}", f"--work-tree={self.path}", *args], self.path, stdin, NO_USER_CONFIG)

    def tree(self) -> str:
        """The tree hash: the base plus every change, untracked files included, wherever HEAD points."""
        stamp = _stamp(self.path)
        if stamp != self._seen[0]:
            self.run("read-tree", self.base).checked()
            self.run("add", "-A").checked()
            self._seen = (stamp, self.run("write-tree").checked())
        return self._seen[1]

    def changed(self, old: str, new: str) -> list[str]:
        return [] if old == new else self.run("diff-tree", "-r", "-z", "--name-only", old, new).fields()

    def diff(self, old: str, new: str) -> bytes:
        return b"" if old == new else self.run("diff-tree", "-r", "-p", "--binary", old, new).out

    def reset_to(self, tree: str) -> None:
        self.tree()  # the index must list the new files for the reset to delete them
        self.run("read-tree", "--reset", "-u", tree).checked()

    def put(self, path: str, data: bytes, mode: str = "100644") -> None:
        """Write a file whatever stands in its way, never through a link."""
        target = self.clear(path)
        if mode == "120000":
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.symlink(data, os.fsencode(target))
        else:
            write(target, data, 0o755 if mode == "100755" else 0o644)

    def clear(self, path: str) -> str:
        """Delete `path`, or the link or file that stands where one of its folders belongs."""
        target = self.path
        for part in path.split("/"):
            if target != self.path and (os.path.islink(target) or not os.path.isdir(target)):
                remove(target)
            target += "/" + part
        remove(target)
        return target

    def replay(self, commit: str, onto: str) -> list[str]:
        """Make `onto` the base, apply the change that `commit` made, and return the paths that conflict."""
        self.reset_to(onto)
        self.base, self._seen = onto, (None, "")
        write(f"{self.git_dir}/HEAD", f"{onto}\n".encode())
        picked = self.run("cherry-pick", "--no-commit", commit)
        conflicts = sorted({entry.split("\t", 1)[1] for entry in self.run("ls-files", "-u", "-z").fields()})
        if picked.code and not conflicts:
            raise Failure("candidate/rebase_impossible", picked.err.decode(errors="replace"))
        return conflicts

    def push(self, commit: str, ref: str, replace: bool = False) -> Output:
        """Publish a commit in the origin. Unless `replace`, the ref must not exist."""
        force = "--force" if replace else f"--force-with-lease={ref}:"
        return self.run("push", "-q", "--no-verify", RECEIVE_PACK, force, self.source.git_dir, f"{commit}:{ref}")

    def destroy(self) -> None:
        remove(self.path)
        remove(self.git_dir)


def _stamp(folder: str) -> list[tuple[object, ...]]:
    """Differs whenever a file below `folder` was touched; it saves three git calls when none was."""
    found: list[tuple[object, ...]] = []
    for parent, folders, files in os.walk(folder):
        if ".git" in folders:
            folders.remove(".git")
        for name in files + folders:
            try:
                info = os.lstat(f"{parent}/{name}")
            except FileNotFoundError:
                continue
            found.append((parent, name, info.st_ino, info.st_mode, info.st_size, info.st_ctime_ns))
    return found
