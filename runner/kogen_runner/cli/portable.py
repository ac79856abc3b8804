"""`--portable`: the names of this host that results must not carry."""

import os
import sys
from pathlib import Path

from kogen_runner.results.rewriting import Rewrite, anonymiser
from kogen_runner.suite.folder import Suite
from kogen_runner.world.settings import Settings


def portable_names(suite: Suite, settings: Settings, workdir: Path) -> Rewrite:
    places = {os.path.expanduser("~"): "home", os.getcwd(): "cwd", sys.base_prefix: "python", sys.prefix: "python"}
    for common in ("/usr", "/usr/local"):
        places.pop(common, None)
    places |= {settings.spec_data or "": "spec-data", settings.suite: "suite", settings.worlds: "workdir"}
    places |= {str(workdir): "workdir", settings.implementation: "implementation"}
    # These two name nobody, and are words in many messages.
    return anonymiser(places, None if settings.user in ("root", suite.manifest.command) else settings.user)
