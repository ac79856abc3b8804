"""The programs that come first on a case's PATH: a browser, `mise`, and wrappers that log argument sizes."""

import shlex
import sys
from pathlib import Path

from kogen_runner.world.folders import write_file
from kogen_runner.world.git import find_program

MIX_WANTED = "mix.wanted"

_MISE = """
case $1 in
  env) echo '{}' ;;
  exec)
    while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done
    [ $# -gt 1 ] && shift && exec "$@" ;;
esac
exit 0
"""

# The subshell keeps the C locale, in which ${#a} counts bytes, from reaching the real program.
_ARGV_LOGGER = """
(
  LC_ALL=C; max=0
  for a do [ ${#a} -gt $max ] && max=${#a}; done
  echo "{\\"prog\\":\\"%(name)s\\",\\"argc\\":$#,\\"max\\":$max}" >>%(log)s
) 2>/dev/null
exec %(real)s "$@"
"""


def _write(path: Path, script: str) -> None:
    write_file(path, f"#!/bin/sh{script}".encode(), 0o755)


def write_stubs(stubs: Path, mise: bool) -> None:
    browser = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("browser.py")), str(stubs)])
    for name in ("open", "xdg-open"):
        _write(stubs / name, f'\nexec {browser} "$@"\n')
    if mise:
        _write(stubs / "mise", _MISE)


def write_missing_mix(stubs: Path) -> None:
    """On a host with no Elixir, this fails as the absent program would, and notes that it was wanted."""
    _write(stubs / "mix", f"\ntrue 2>/dev/null >{shlex.quote(str(stubs / MIX_WANTED))}\nexit 127\n")


def write_argv_loggers(stubs: Path, path: str, log: Path | None) -> None:
    """With no `log`, each call logs to `argv.log` in its own TMPDIR."""
    target = shlex.quote(str(log)) if log else '"$TMPDIR/argv.log"'
    for name in ("sh", "git"):
        _write(
            stubs / name, _ARGV_LOGGER % {"name": name, "log": target, "real": shlex.quote(find_program(name, path))}
        )
