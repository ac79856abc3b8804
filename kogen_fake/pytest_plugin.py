"""The `kogen_fake` fixture. Pytest loads this in every run, so it imports the fake only for a test that uses it."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from kogen_fake.embedded import Fake

_WATCHED = pytest.StashKey["Fake"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "kogen_fake(script, allow_unmatched=False, **options): the arguments of the kogen_fake fixture's Fake",
    )


@pytest.fixture
def kogen_fake(request: pytest.FixtureRequest) -> Iterator["Fake"]:
    """A fake provider for this test alone. A request that matches no script step fails the test."""
    from kogen_fake.embedded import Fake

    marker = request.node.get_closest_marker("kogen_fake")
    options = dict(marker.kwargs) if marker else {}
    allow_unmatched = options.pop("allow_unmatched", False)
    with Fake(*(marker.args if marker else ()), **options) as fake:
        if not allow_unmatched:
            request.node.stash[_WATCHED] = fake
        yield fake
    _fail_on_unmatched(request.node)  # from another fixture's teardown


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        yield
    except BaseException:
        if unmatched := _unreported(item):
            item.add_report_section("call", "kogen_fake", unmatched)
        raise
    _fail_on_unmatched(item)


def _unreported(item: pytest.Item) -> str:
    unmatched = "\n".join(item.stash[_WATCHED].unmatched()) if _WATCHED in item.stash else ""
    if unmatched:
        del item.stash[_WATCHED]
    return unmatched


def _fail_on_unmatched(item: pytest.Item) -> None:
    if unmatched := _unreported(item):
        pytest.fail(unmatched, pytrace=False)
