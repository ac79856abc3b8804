import pytest

from kogen_fake.validation import InvalidInput
from kogen_runner.suite.folder import open_suite
from kogen_runner.suite.instances import instances_of
from kogen_runner.suite.selection import Catalogue
from trials import write_suite

FILES = {
    "data/rows.json": {"a/b": ["x", {"name": "y"}]},
    **{
        f"data/{d}help/kogen{name}.txt": f"page{name}\n"
        for d in ("", "v1.2/")
        for name in ("", "-queue", "-intent-shape")
    },
    "cases/_templates/scripts/two.json": [{"id": "a", "reply": 1}, {"expect": {"after": "a"}, "reply": 2}],
    "cases/_templates/steps/say.json": {"with": {"what": "hi"}, "steps": [{"sh": "echo {with.what}"}]},
    "cases/_templates/steps/loop.json": [{"include": "loop"}],
}


@pytest.fixture
def expand(tmp_path):
    def expand(**case):
        suite = open_suite(write_suite(tmp_path, {"c": case}, FILES))
        return instances_of(suite, Catalogue(suite).cases[0], projected=False)

    return expand


def test_rows_reach_values_keys_and_lists(expand):
    rows = [{"label": "one", "n": 1, "more": ["p", "q"]}, {"name": "two", "n": "s"}, {"n": [True]}]
    instances = expand(rows=rows, x=["{row.n}", "<{row.n}>", {"k{row.n}": 0}, "{*row.more}"])
    assert [(instance.label, instance.case["x"]) for instance in instances] == [
        ("1:one", [1, "<1>", {"k1": 0}, "p", "q"]),
        ("2:two", ["s", "<s>", {"ks": 0}]),
        ("3:3", [[True], "<[true]>", {"k[true]": 0}]),
    ]


def test_rows_from_a_data_file(expand):
    source = {"data": "rows.json", "pointer": "/a~1b"}
    instances = expand(rows_from=source, rows_zip=[{}, {"value": "z"}], x="{row.index}{row.value}")
    assert [(instance.label, instance.case["x"]) for instance in instances] == [("1:1", "0x"), ("2:y", "1z")]


def test_the_help_page_generators(expand):
    pages = expand(rows_from={"generator": "help_pages"}, x=["{row.page}", "{*row.words}"])
    assert [i.case["x"] for i in pages] == [
        ["kogen-intent-shape.txt", "intent", "shape"],
        ["kogen-queue.txt", "queue"],
        ["kogen.txt"],
    ]
    routes = [
        i.case["x"]
        for i in expand(rows_from={"generator": "help_pages_v1_2"}, x=["{row.exit}", "{row.stdout}", "{*row.argv}"])
    ]
    unknown = "kogen intent shape: unknown option '--conformance-unknown'\n\npage-intent-shape\n"
    assert routes[:3] == [
        [2, unknown, "intent", "shape", "greet", "-", "--conformance-unknown"],
        [0, "page-queue\n", "queue"],
        [0, "page\n"],
    ]
    assert len(routes) == 1 + 1 + 4 + 3


def test_includes(expand):
    steps = [
        {"include": "say"},
        {"include": "say", "with": {"what": "bye"}},
        {"fake": {"append": [{"include": "two"}]}},
    ]
    [instance] = expand(script=[{"include": "two", "prefix": "p", "override": {"a": {"reply": 3}}}], steps=steps)
    assert instance.case["script"] == [
        {"id": "p.a", "reply": 3},
        {"id": "p.s2", "expect": {"after": ["p.a"]}, "reply": 2},
    ]
    assert instance.case["steps"][:2] == [{"sh": "echo hi"}, {"sh": "echo bye"}]
    assert [step["id"] for step in instance.case["steps"][2]["fake"]["append"]] == ["two.a", "two.s2"]


@pytest.mark.parametrize(
    ("case", "saying"),
    [
        ({"rows": [{"text": 1}], "x": "{row.txet}"}, 'row 1:1: .*did you mean "text"'),
        ({"rows": [{}], "rows_zip": [{}, {}]}, "has 2 rows"),
        ({"rows_from": {"data": "rows.json", "pointer": "/nope"}}, "does not lead to a list"),
        ({"script": [{"include": "tow"}]}, 'did you mean "two"'),
        ({"script": [{"include": "two", "override": {"b": {}}}]}, 'no step "b"'),
        ({"steps": [{"include": "say", "with": {"waht": 1}}]}, 'did you mean "what"'),
        ({"steps": [{"include": "loop"}]}, "includes itself"),
    ],
)
def test_slips_are_refused(expand, case, saying):
    with pytest.raises(InvalidInput, match=saying):
        expand(**case)
