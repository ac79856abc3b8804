"""The Linux calls that Python 3.11 does not wrap."""

import ctypes
import os
import sys

CLONE_NEWNS = 0x00020000
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
_PR_SET_CHILD_SUBREAPER = 36


def libc_call(name: str, *arguments: int) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*map(ctypes.c_ulong, arguments)) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def adopt_orphans() -> None:
    """Makes this process the parent of every descendant that loses its own. Other systems have no such thing."""
    if sys.platform == "linux":
        libc_call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
