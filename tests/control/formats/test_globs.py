from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_control.formats.globs import matches

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("**/*.md", ["a.md", ".x/y/.b.md"], ["a.mdx"]),
        ("src/*", ["src/.env"], ["src/a/b"]),
        ("src/**", ["src/a/b"], ["srcs/a"]),
        ("src/", ["src/a", "src/a/b"], ["src", "src2/a"]),
        ("a?c", ["a.c"], ["a/c"]),
        ("v[!0-4].{yml,j*}", ["v5.yml", "v9.json"], ["v3.yml", "v/.yml", "v5.toml"]),
        ("a+(b).c", ["a+(b).c"], ["aab.c"]),
    ],
)
def test_glob(pattern, inside, outside):
    assert [path for path in inside + outside if matches(pattern, path)] == inside


@seeded
@given(
    st.lists(st.sampled_from(["a", "b", ".", "*", "?", "[ab]", "[!a]", "[a-c]"]), max_size=5),
    st.text("abc.", max_size=5),
)
def test_within_one_name_a_glob_means_what_it_does_to_fnmatch(parts, name):
    assert matches("".join(parts), name) == fnmatchcase(name, "".join(parts))


@seeded
@given(st.text("az-]![{},*\\^/", max_size=8))
def test_no_pattern_is_an_error(pattern):
    assert matches(pattern, "a/z") in (True, False)
