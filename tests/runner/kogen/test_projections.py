import copy

import pytest

from kogen_fake.validation import InvalidInput
from kogen_runner.kogen.projections import TOOLS, project


def projected_expect(expect):
    case = {"steps": [{"fake": {"script": [{"expect": expect, "reply": {}}]}}]}
    return project(case, True)["steps"][0]["fake"]["script"][0]["expect"]


@pytest.mark.parametrize(
    ("expect", "callable_tools"),
    [
        ({"role": "planner", "tools": ["shell"]}, []),
        ({"role": "test_auditor", "tools": ["read"]}, []),
        ({"role": "builder", "tools": ["shell"]}, ["finish", "shell", "tool_output"]),
        ({"role": "shaper", "tools": ["read", "write"]}, ["read", "write"]),
    ],
)
def test_tools_become_callable_tools(expect, callable_tools):
    assert projected_expect(expect) == expect | {"tools": TOOLS, "callable_tools": callable_tools}


def test_instructions_become_the_system_prompt():
    assert projected_expect({"instructions_contains": "x"}) == {"system_prompt_contains": ["x"]}


def test_request_matchers():
    three = {"$len": 3, "$contains": [{"name": "shell"}]}
    seven = {"$len": 7, "$contains": [{"name": name} for name in ("shell", "edit", "read", "search", "write")]}

    def body(tools, **more):
        item = {"type": "additional_tools", "tools": tools}
        return {"tools": tools, "input": {"$contains": [item]}, "tool_choice": {"tools": three}, **more}

    old = [{"match": {"body": body(three, instructions=text)}} for text in ({"$contains_text": "x"}, "~a.*")]
    case = {"steps": [{"assert": {"fake_requests": old}}]}
    before = copy.deepcopy(case)
    assert project(case, True)["steps"][0]["assert"]["fake_requests"] == [
        {"match": {"body": body(seven)}, "system_prompt_contains": ["x"]},
        {"match": {"body": body(seven)}, "system_prompt_regex": ["(?s)a.*"]},
    ]
    assert case == before == project(case, False)


def test_the_landing_line_loses_its_tilde():
    case = {"steps": [{"wait": {"expect": {"stdout_lines": ["~\\~landed x", "~\\~other"]}}}]}
    assert project(case, True)["steps"][0]["wait"]["expect"]["stdout_lines"] == ["~landed x", "~\\~other"]


def test_an_edit_that_does_not_fit_is_refused_rather_than_dropped():
    with pytest.raises(InvalidInput, match="differs from that case"):
        project({"id": "build-39", "steps": []}, True)
