import pytest

pytest.register_assert_rewrite("hosting", "trials")

from hosting import Host  # noqa: E402
from kogen_runner.world.linux import CLONE_NEWUSER  # noqa: E402
from kogen_runner.world.network import namespace_flags  # noqa: E402
from trials import require  # noqa: E402


@pytest.fixture(scope="session")
def namespaces():
    require(namespace_flags(CLONE_NEWUSER), "user namespaces")


@pytest.fixture
def host(tmp_path, namespaces):
    with Host(tmp_path) as host:
        yield host


@pytest.fixture(scope="module")
def service(tmp_path_factory, namespaces):
    """`serve` with its defaults, but for a small upload limit. Whatever a test sends it, it logs no traceback."""
    with Host(tmp_path_factory.mktemp("service")) as host:
        host.serve("--upload-mib", 2)
        yield host
        assert "Traceback" not in host.server.output
