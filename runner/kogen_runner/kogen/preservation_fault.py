"""Builds the library in `preservation_fault.c`, and proves that it bites."""

import shutil
import sys
from pathlib import Path

from kogen_runner.findings import HarnessError, Skip
from kogen_runner.world.evidence import as_text
from kogen_runner.world.folders import new_folder
from kogen_runner.world.processes import Process
from kogen_runner.world.world import World

_PROBE = """
import os
def denied(act):
    try: act()
    except PermissionError: return True
open("free", "w").close(), open("root/run.json", "w").close()
assert denied(lambda: open("root/opened", "w")), "opening for writing still works"
assert denied(lambda: os.rename("free", "root/renamed")), "renaming still works"
"""


async def provide(world: World) -> None:
    if not (compiler := shutil.which("cc", path=world.settings.path)):
        raise Skip("needs a C compiler (cc) on PATH")
    folder = new_folder(world.root, "preservation-fault")
    (folder / "root").mkdir()
    library, source = str(folder / "fault.so"), str(Path(__file__).with_suffix(".c"))
    loader, options = "LD_PRELOAD", ["-shared", "-fPIC", "-ldl"]
    if sys.platform == "darwin":
        loader, options = "DYLD_INSERT_LIBRARIES", ["-dynamiclib"]
    build = world.custody.start([compiler, "-w", "-o", library, source, *options], folder, world.git.env, merge=True)
    await _succeed(build, "does not compile")
    env = world.git.env | {loader: library, "KOGEN_CONFORMANCE_PRESERVATION_ROOT": str(folder / "root")}
    probe = world.custody.start([sys.executable, "-I", "-S", "-c", _PROBE], folder, env, merge=True)
    await _succeed(probe, "does not bite on this host")
    world.variables |= {"preservation_library": library, "preservation_loader": loader}


async def _succeed(process: Process, problem: str) -> None:
    await process.finish(120)
    if process.exit != 0:
        raise HarnessError(f"the preservation fault {problem}: {as_text(process.stdout).strip()[-500:]}")
