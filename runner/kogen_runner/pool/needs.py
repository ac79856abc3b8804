"""What a case may ask of the host. Needs are probed here, never taken from the implementation."""

import shutil
import socket
import sys
from collections.abc import Callable, Iterable

from kogen_runner.world.linux import CLONE_NEWNET, CLONE_NEWNS
from kogen_runner.world.network import namespace_flags


def _can_confine(path: str) -> bool:
    return bool(shutil.which("sandbox-exec")) if sys.platform == "darwin" else namespace_flags(CLONE_NEWNS) is not None


# Each need, the words for it, and its probe, which takes the cases' PATH.
PROBES: dict[str, tuple[str, Callable[[str], object]]] = {
    "cc": ("a C compiler (cc) on PATH", lambda path: shutil.which("cc", path=path)),
    "confinement": ("a host that can confine a process", _can_confine),
    "darwin": ("macOS", lambda path: sys.platform == "darwin"),
    "elixir": ("elixir on PATH", lambda path: shutil.which("elixir", path=path)),
    "linux": ("Linux", lambda path: sys.platform == "linux"),
    "namespace": ("a host that allows network namespaces", lambda path: namespace_flags(CLONE_NEWNET) is not None),
}
KNOWN_NEEDS = [*PROBES, "help-pages", "login", "offline"]


def is_offline(network: str) -> bool:
    """Whether cases will have no way out, even for a request that ignores the seams and the proxy."""
    only_loopback = all(name.startswith("lo") for _, name in socket.if_nameindex())
    return only_loopback or (network == "isolated" and namespace_flags(CLONE_NEWNET) is not None)


def unmet(needs: Iterable[str], path: str) -> dict[str, str]:
    """For each need that this host lacks, the reason to give for a skip."""
    return {need: f"needs {PROBES[need][0]}" for need in set(needs) if need in PROBES and not PROBES[need][1](path)}
