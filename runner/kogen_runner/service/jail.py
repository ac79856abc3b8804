"""Confines a command with Linux namespaces: `python -m kogen_runner.service.jail SPEC COMMAND...`.

The command is process 1 of a world with loopback only, whose root is a file system in memory, of a fixed size, with
some of the host's folders in it, read-only. It has no privilege, and when it ends, all that it started ends too.
"""

import ctypes
import os
import resource
import signal
import struct
import sys
from pathlib import Path

import msgspec

from kogen_runner.world.linux import CLONE_NEWNET, CLONE_NEWNS, CLONE_NEWUSER, libc_call
from kogen_runner.world.network import unshare

HOME = "/kogen"
_NOBODY = 65534
_CLONE_NEWUTS, _CLONE_NEWIPC, _CLONE_NEWPID = 0x04000000, 0x08000000, 0x20000000
_NOSUID_NODEV, _BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x6, 0x1000, 0x4000, 0x40000, 2
_SYS_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY_NOSUID_NODEV = 442, -100, 0x8000, 0x7
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 1, 4, 38
_DEVICES = [f"/dev/{name}" for name in ("full", "null", "random", "tty", "urandom", "zero")]
_LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"} | {
    name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))
}


class Spec(msgspec.Struct):
    exposed: list[str]
    disk_bytes: int
    processes: int


def _call(name: str, *arguments: int | str | bytes) -> None:
    """Texts are passed by address."""
    held = [a if isinstance(a, int) else ctypes.create_string_buffer(os.fsencode(a)) for a in arguments]
    libc_call(name, *(a if isinstance(a, int) else ctypes.addressof(a) for a in held))


def _bind(descriptor: int, path: str) -> None:
    source, target = f"/proc/self/fd/{descriptor}", Path(f".{path}")
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir() if os.path.isdir(source) else target.touch()
    _call("mount", source, str(target), 0, _BIND | _RECURSIVE, 0)
    if path not in _DEVICES:
        attributes = struct.pack("4Q", _READ_ONLY_NOSUID_NODEV, 0, 0, 0)
        _call("syscall", _SYS_MOUNT_SETATTR, _AT_FDCWD, str(target), _AT_RECURSIVE, attributes, len(attributes))


def _make_root(spec: Spec, uid: int, gid: int) -> None:
    _call("mount", 0, "/", 0, _RECURSIVE | _PRIVATE, 0)
    sources = {path: os.open(path, os.O_PATH) for path in (*sorted(spec.exposed), *_DEVICES)}
    # The new root is put together over /dev, which every host has, and nothing is exposed from above.
    _call("mount", "tmpfs", "/dev", "tmpfs", _NOSUID_NODEV, f"size={spec.disk_bytes},nr_inodes=1m,mode=755")
    os.chdir("/dev")
    for folder in ("dev/pts", "dev/shm", "etc", "proc", "tmp", "var/tmp", HOME[1:]):
        os.makedirs(folder)
    for folder in ("dev/shm", "tmp", "var/tmp"):
        os.chmod(folder, 0o1777)
    os.chown(HOME[1:], uid, gid)
    for name, target in _LINKS.items():
        os.symlink(target, f"dev/{name}")
    Path("etc/passwd").write_text(f"kogen:x:{uid}:{gid}::{HOME}:/bin/sh\n")
    Path("etc/group").write_text(f"kogen:x:{gid}:\n")
    Path("etc/hosts").write_text("127.0.0.1 localhost kogen\n::1 localhost\n")
    for path, descriptor in sources.items():
        _bind(descriptor, path)
    _call("mount", "devpts", "dev/pts", "devpts", 0, "newinstance,ptmxmode=666")
    _call("mount", "proc", "proc", "proc", _NOSUID_NODEV, 0)
    _call("pivot_root", ".", ".")
    _call("umount2", ".", _DETACH)
    _call("sethostname", "kogen", 5)
    os.chdir(HOME)


def _give_up_root() -> None:
    os.setgroups([])
    os.setgid(_NOBODY)
    os.setuid(_NOBODY)
    libc_call("prctl", _PR_SET_DUMPABLE, 1, 0, 0, 0)  # Or it could not write its own id map.
    unshare(CLONE_NEWUSER)  # Processes are counted by user namespace, so this gives it a limit of its own.


def main(spec: Spec, command: list[str]) -> None:
    root = os.geteuid() == 0
    uid, gid = (_NOBODY, _NOBODY) if root else (os.geteuid(), os.getegid())
    os.umask(0o022)
    Path("/proc/self/oom_score_adj").write_text("1000")
    unshare(CLONE_NEWNS | CLONE_NEWNET | _CLONE_NEWPID | _CLONE_NEWIPC | _CLONE_NEWUTS | (0 if root else CLONE_NEWUSER))
    libc_call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if child := os.fork():
        os._exit(os.waitpid(child, 0)[1] != 0)
    _make_root(spec, uid, gid)
    if root:
        _give_up_root()
    resource.setrlimit(resource.RLIMIT_NPROC, (spec.processes, spec.processes))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    libc_call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    libc_call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    os.execv(command[0], command)


def shield() -> None:
    """Keeps other processes of the same user from tracing this one, or opening its descriptors."""
    if sys.platform == "linux":
        libc_call("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)


if __name__ == "__main__":
    try:
        main(msgspec.json.decode(sys.argv[1], type=Spec), sys.argv[2:])
    except OSError as error:
        sys.exit(str(error))
