"""Confinement on Linux (§5.3), applied in the child between fork and exec.

A mount namespace makes the checkout and the origin read-only wherever they are, and covers the secrets.
Landlock, where the kernel has it, limits writes to the listed folders and forbids undoing the mounts.
There is no PID or network namespace.
"""

import ctypes
import os
import struct
import sys
from collections.abc import Sequence

from kogen_control.common import inside, kogen_home, listing

SECRETS = ("~/.ssh", "~/.gnupg", "~/.codex", "~/.local/share/keyrings")
TOOL_CACHES = (
    "~/.cache/mise",
    "~/.hex",
    "~/.cache/rebar3",
    "~/.npm",
    "~/.cargo/registry",
    "~/.cargo/git",
    "~/.cache/go-build",
)

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_REMOUNT = 1, 2, 4, 8, 32
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
PR_SET_NO_NEW_PRIVS = 38
LANDLOCK_CREATE, LANDLOCK_ADD_RULE, LANDLOCK_RESTRICT = 444, 445, 446
LANDLOCK_WRITES = 0b111_1111_1111_0010  # write, remove, make, move between folders, truncate
LANDLOCK_ABI = 3  # the first that knows all of those

_libc = ctypes.CDLL(None, use_errno=True)


class Sandbox:
    """With no `writable` folders, only the secrets and the `read_only` folders are out of reach."""

    def __init__(self, cwd: str, read_only: Sequence[str] = (), writable: Sequence[str] = ()) -> None:
        self.cwd = cwd
        self.read_only = _existing(read_only)
        self.own = _existing(writable)
        shared = ["/tmp", "/dev", os.environ.get("GOMODCACHE", ""), *TOOL_CACHES]
        self.writable = self.own + _existing(shared) if writable else []
        stores = [f"{kogen_home()}/{name}" for name in listing(kogen_home()) if name.startswith("credentials")]
        self.secrets = _existing([*SECRETS, *stores, os.environ.get("KOGEN_AUTH_PATH", "")])

    def enter(self) -> None:
        _new_mount_namespace()
        for folder in self.own:
            if any(inside(folder, guarded) for guarded in self.read_only):
                _mount(folder, folder, MS_BIND | MS_REC)  # a mount of its own stays writable
        for folder in self.read_only:
            _mount(folder, folder, MS_BIND | MS_REC)
            _remount(folder, MS_RDONLY)
        for path in self.secrets:
            if os.path.isdir(path):
                _mount("tmpfs", path, MS_RDONLY, b"tmpfs", b"mode=000")
            elif os.path.exists(path):
                _mount("/dev/null", path, MS_BIND)
                _remount(path, MS_RDONLY | MS_NODEV)  # a device on a nodev mount does not open, even for root
        os.chdir(self.cwd)
        if self.writable and _syscall(LANDLOCK_CREATE, None, 0, 1) >= LANDLOCK_ABI:
            _limit_writes(self.writable)


def unavailable() -> str | None:
    """Why this host cannot confine, or None if it can."""
    if os.environ.get("KOGEN_SANDBOX") == "unavailable":
        return "KOGEN_SANDBOX=unavailable"
    if sys.platform != "linux":
        return "the control confines only on Linux"
    pid = os.fork()
    if pid == 0:
        try:
            Sandbox("/", ["/tmp"], ["/tmp"]).enter()
            os._exit(0)
        finally:
            os._exit(1)
    return "this host does not allow mount namespaces" if os.waitpid(pid, 0)[1] else None


def _existing(paths: Sequence[str]) -> list[str]:
    real = (os.path.realpath(os.path.expanduser(path)) for path in paths if path)
    return [path for path in dict.fromkeys(real) if os.path.exists(path)]


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _syscall(*args: int | bytes | None) -> int:
    return int(_libc.syscall(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args)))


def _new_mount_namespace() -> None:
    uid, gid = os.geteuid(), os.getegid()
    if _libc.unshare(CLONE_NEWNS) != 0:
        _checked(_libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
        for name, line in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
            with open(f"/proc/self/{name}", "wb") as file:
                file.write(line.encode())
    _mount("none", "/", MS_REC | MS_PRIVATE)


def _mount(source: str, target: str, flags: int, kind: bytes | None = None, data: bytes | None = None) -> None:
    _checked(_libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), data))


def _remount(target: str, flags: int) -> None:
    locked = os.statvfs(target).f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC)  # a user namespace may not drop these
    _mount("none", target, MS_BIND | MS_REMOUNT | locked | flags)


def _limit_writes(folders: Sequence[str]) -> None:
    rules = _checked(_syscall(LANDLOCK_CREATE, struct.pack("=Q", LANDLOCK_WRITES), 8, 0))
    for folder in folders:
        beneath = struct.pack("=Qi", LANDLOCK_WRITES, os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
        _checked(_syscall(LANDLOCK_ADD_RULE, rules, 1, beneath, 0))
    _checked(_libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _checked(_syscall(LANDLOCK_RESTRICT, rules, 0))
