import pytest

from kogen_fake.validation import InvalidInput
from kogen_runner.suite.folder import open_suite
from kogen_runner.suite.selection import Catalogue
from trials import write_suite

CASES = {
    "new": {"profile": "v1.3"},
    "mid": {"profile": "v1.2"},
    "kept": {"profile": "v1.2", "tags": ["t"]},
    "old": {"profile": "build"},
    "cli-10": {"tags": ["t", "u"]},
    "cli-9": {},
}
OVERLAYS = {
    "profiles/v1.2.json": {"superseded": {"old": {"replacement": "mid"}, "absent": {"replacement": "kept"}}},
    "profiles/v1.3.json": {"superseded": {"mid": {"replacement": "new"}}, "spec_revision": "abc", "note": "x"},
}


@pytest.fixture
def select(tmp_path):
    catalogue = Catalogue(open_suite(write_suite(tmp_path, CASES, OVERLAYS)))
    return lambda profiles="", globs="", tags="": catalogue.select(profiles.split(), globs.split(), tags.split())


@pytest.mark.parametrize(
    ("flags", "ids", "projected"),
    [
        ({}, "cli-9 cli-10 kept new", True),
        ({"profiles": "build"}, "old", False),
        ({"profiles": "build v1.2"}, "kept mid", False),
        ({"profiles": "v1.3"}, "kept new", True),
        ({"globs": "ol?"}, "new", True),
        ({"globs": "absent cli-1*"}, "cli-10 kept", True),
        ({"tags": "t"}, "cli-10 kept", True),
        ({"tags": "t", "profiles": "cli"}, "cli-10", False),
    ],
)
def test_selection(select, flags, ids, projected):
    selection = select(**flags)
    assert [case.header.id for case in selection.cases] == ids.split()
    assert (selection.projected, selection.spec_revision) == (projected, "abc" if projected else None)


@pytest.mark.parametrize(
    ("flags", "saying"),
    [
        ({"profiles": "biuld"}, 'did you mean "build"'),
        ({"profiles": "ladder"}, "no case matches"),
        ({"globs": "kept cli-11"}, 'did you mean "cli-10"'),
        ({"tags": "t v"}, 'the tag "v"'),
    ],
)
def test_a_name_that_selects_nothing_is_refused(select, flags, saying):
    with pytest.raises(InvalidInput, match=saying):
        select(**flags)
