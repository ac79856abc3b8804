import os
import shutil

import pytest

pytest.register_assert_rewrite("hosting", "trials")

from hosting import Host  # noqa: E402
from trials import ROOT, require  # noqa: E402


@pytest.fixture(scope="session")
def program():
    def find(name):
        path = shutil.which(name, path=f"{ROOT}/.tools/conda/bin{os.pathsep}{os.environ['PATH']}")
        require(path, f"{name}: run scripts/install-services")
        return path

    return find


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as host:
        yield host
