import random

import pytest

from kogen_fake.matchers import MISSING, OPERATORS, TOKENS, Mismatch, matches, mismatches, same, validate
from kogen_fake.validation import InvalidInput

# A matcher, a value that it accepts, and values that it must not.
ROWS = [
    ("$any", None, MISSING),
    ("$absent", MISSING, None),
    ("$str", "", 1),
    ("$nonempty", "x", "", [], None, 1),
    ("$int", 1, True, 1.0, "1"),
    ("$num", 1.5, False, "1"),
    ("$bool", False, 0),
    ("$null", None, 0, MISSING),
    ("$list", [], {}),
    ("$obj", {}, []),
    ("$hex8", "0123abcd", "0123ABCD", "0123abc", "0123abc\n", "012x3abc"),
    ("$hex32", "a" * 32, "a" * 40),
    ("$hex40", "a" * 40, "a" * 64),
    ("$hex64", "a" * 64, "a" * 40),
    ("$sha", "a" * 64, "a" * 41),
    ("$str_or_null", None, 1, MISSING),
    ("$int_or_null", None, "1", True),
    ("~a.c", "a\nc", "a\ncd", "xa-c", 1),
    ("~~a", "~a", "a", "~~a"),
    ("$$str", "$str", "x"),
    ("$HOME", "$HOME", "x"),
    (1, 1.0, True, "1"),
    (False, False, 0, None),
    ([1, "$str"], [1, "x"], [1], [1, "x", 2], ["x", 1], "ab"),
    ({"a": 1}, {"a": 1, "b": 2}, {}, [1]),
    ({}, {"a": 1}, [], None),
    ({"$exact": True, "a": 1}, {"a": 1}, {"a": 1, "b": None}),
    ({"$$ref": 1}, {"$ref": 1}, {"$$ref": 1}),
    ({"a": {"$any_of": ["$absent", 1]}}, {}, {"a": 2}),
    ({"$contains": [2, 1]}, [1, 3, 2], [1], "12"),
    ({"$subsequence": [1, 2, 2]}, [1, 2, 3, 2], [2, 1, 2], None),
    ({"$each": "$int"}, [1, 2], [1, "x"], {"a": 1}),
    ({"$len": 2}, "ab", [1], 2),
    ({"$min_len": 1}, [1], [], 5),
    ({"$max_len": 1}, {}, [1, 2], None),
    ({"$any_of": [1, "~x+"]}, "xx", 2),
    ({"$not": 1}, 2, 1, MISSING),
    ({"$ge": 1}, 1, 0.5, True, "2"),
    ({"$le": 1}, 1, 1.5, False),
    ({"$ge": 1, "$le": 2}, 2, 0, 3),
    ({"$keys": ["a"]}, {"a": 1}, {"a": 1, "b": 2}, {}, ["a"]),
    ({"$has_keys": ["a"]}, {"a": 1, "b": 2}, {"b": 2}, ["a"]),
    ({"$contains_text": "b"}, "abc", "ac", ["b"]),
    ({"$object": {"a": 1}, "$len": 1}, {"a": 1}, {"a": 2}, {"a": 1, "b": 2}),
]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: str(row[0]))
def test_a_matcher_holds_and_fails(row):
    matcher, accepted, *refused = row
    validate(matcher)
    assert mismatches(matcher, accepted) == []
    for value in refused:
        assert mismatches(matcher, value), value


def test_every_token_and_operator_has_a_row():
    tried = {name for matcher, *_ in ROWS for name in (matcher if isinstance(matcher, dict) else [str(matcher)])}
    assert tried >= {*TOKENS, *OPERATORS}


def test_a_mismatch_says_where():
    assert mismatches({"a": [{"b": 1}], "c": "$any"}, {"a": [{"b": 2}]}) == [
        Mismatch("a[0].b", 1, 2),
        Mismatch("c", "$any", MISSING),
    ]


@pytest.mark.parametrize(
    ("matcher", "saying"),
    [
        ({"a": {"$contians": []}}, 'a: unknown operator "\\$contians"; did you mean "\\$contains"'),
        ({"$len": 1, "name": "x"}, "beside the operator"),
        ([{"$not": "$strr"}], 'did you mean "\\$str"'),
        ({"$ge": "1"}, "expected a number"),
        ({"$any_of": 1}, "a list of matchers"),
        ({"$exact": "yes"}, "true or false"),
        ("~(", "does not compile"),
    ],
)
def test_a_slip_is_refused(matcher, saying):
    with pytest.raises(InvalidInput, match=saying):
        validate(matcher)


def value(rng, depth=3):
    kind = rng.randrange(3) if depth else 0
    if kind == 0:
        return rng.choice([None, True, False, 0, 1, 1.5, "", "a", "$str", "~a", "$$"])
    values = [value(rng, depth - 1) for _ in range(rng.randint(0, 2))]
    return values if kind == 1 else {rng.choice(["a", "b", "$len"]): inner for inner in values}


def literal(item):
    """The matcher for exactly this value."""
    if isinstance(item, dict):
        return {"$exact": True} | {f"${k}" if k[0] == "$" else k: literal(v) for k, v in item.items()}
    if isinstance(item, list):
        return [literal(inner) for inner in item]
    return item[0] + item if isinstance(item, str) and item[:1] in ("$", "~") else item


def test_properties():
    rng = random.Random(3)
    for _ in range(3000):
        a, b = value(rng), value(rng)
        exact = literal(a)
        validate(exact)
        assert matches(exact, a)
        assert matches(exact, b) == same(a, b) == same(b, a) == (not mismatches(exact, b))
        assert matches({"$not": exact}, b) != matches(exact, b)
        assert matches({"$any_of": [literal(b), exact]}, a)
        assert matches({"$subsequence": [exact, literal(b)]}, [a, 7, b])
        assert matches({"$each": exact}, [a, b]) == same(a, b)
