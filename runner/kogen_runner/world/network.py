"""The network that a case sees: loopback only where the host allows it, and one holder of the login port."""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from kogen_runner.world.linux import CLONE_NEWNET, CLONE_NEWUSER, libc_call

LOGIN_PORT = 1455
_SIOCSIFFLAGS, _IFF_UP_LOOPBACK_RUNNING = 0x8914, 0x49


def unshare(flags: int) -> None:
    """Enters new namespaces as the same user, with loopback up."""
    uid, gid = os.geteuid(), os.getegid()
    libc_call("unshare", flags)
    if flags & CLONE_NEWUSER:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")
    if flags & CLONE_NEWNET:
        with socket.socket() as sock:
            fcntl.ioctl(sock, _SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", _IFF_UP_LOOPBACK_RUNNING))


def namespace_flags(kind: int) -> int | None:
    """The flags with which this process can enter a new namespace of that kind, if any.

    Tried in a child, because some hosts grant a user namespace and then refuse all that it is for.
    """
    if sys.platform != "linux":
        return None
    for flags in (kind, kind | CLONE_NEWUSER):
        if (pid := os.fork()) == 0:
            try:
                unshare(flags)
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(pid, 0)[1] == 0:
            return flags
    return None


def isolate() -> bool:
    """Moves this process, which must have one thread, into a namespace with only loopback. False if it cannot."""
    flags = namespace_flags(CLONE_NEWNET)
    if flags is not None:
        unshare(flags)
    return flags is not None


def dead_port() -> socket.socket:
    """A loopback port that refuses connections for as long as the socket is open."""
    sock = socket.socket()
    sock.bind(("127.0.0.1", 0))
    return sock


def try_login_lock() -> socket.socket | None:
    """Locks the login callback's TCP port by binding its UDP twin.

    That lock is shared by exactly the processes that share the port, whoever owns them, and dies with its holder.
    """
    sock = socket.socket(type=socket.SOCK_DGRAM)
    try:
        sock.bind(("127.0.0.1", LOGIN_PORT))
    except OSError:
        sock.close()
        return None
    return sock


if __name__ == "__main__":
    isolate()
    os.execvp(sys.argv[1], sys.argv[1:])
