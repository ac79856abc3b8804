import random

import pytest
import yaml as pyyaml

from kogen_fake.validation import InvalidInput
from kogen_runner.kogen import yaml

PIECES = [*"ab1 -_./:#,[]{}&*!|>'\"%@`?\\=~$\n\té", "---", ": ", " #", "true", "<<"]


def document(rng, depth):
    kind = rng.choice(["text", "text", "list", "map"]) if depth else "text"
    if kind == "text":
        return "".join(rng.choices(PIECES, k=rng.randint(0, 4)))
    values = [document(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return values if kind == "list" else {document(rng, 0): value for value in values}


def test_another_parser_reads_back_what_was_written():
    rng = random.Random(7)
    for _ in range(1000):
        value = {document(rng, 0): document(rng, 3)}
        text = yaml.dump(value)
        assert pyyaml.load(text, pyyaml.BaseLoader) == value, text
        assert "\t" not in text and "\\u" not in text and " \n" not in text


def test_layout():
    checks = [{"name": "lint", "argv": ["sh", "-c", "{path}"], "timeout_ms": 5}]
    assert yaml.dump({"name": "a b", "checks": checks, "build": {"edge_tests": True, "roles": {}}, "fix": []}) == (
        'name: a b\nchecks:\n  - name: lint\n    argv: [sh, -c, "{path}"]\n    timeout_ms: 5\n'
        "build:\n  edge_tests: true\n  roles: {}\nfix: []\n"
    )


def test_a_character_that_the_subset_cannot_escape_is_refused():
    with pytest.raises(InvalidInput, match="project_yaml"):
        yaml.dump({"name": "a\rb"})


def test_merging():
    base = {"a": {"x": 1, "y": 2}, "b": {"x": 1}, "c": [1], "d": 1}
    changes = {"a": {"y": None, "z": 3}, "b": {"$replace": True, "z": 3}, "c": [2], "d": None, "e": {"$replace": True}}
    assert yaml.merged(base, changes) == {"a": {"x": 1, "z": 3}, "b": {"z": 3}, "c": [2], "e": {}}
    assert base["a"] == {"x": 1, "y": 2}
