import json

import jsonschema
import pytest

from kogen_runner.proof import generated
from kogen_runner.proof.json_schemas import case_schema, script_schema
from kogen_runner.suite.folder import BUNDLED, open_suite
from kogen_runner.suite.selection import Catalogue
from trials import ROOT


@pytest.mark.parametrize("path", generated.files())
def test_generated_files_are_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == generated.files()[path], "run scripts/generate"


def test_the_case_schema_takes_bundled_cases_and_refuses_slips():
    schema = jsonschema.Draft202012Validator(case_schema())
    for case in Catalogue(open_suite(BUNDLED)).cases[::10]:
        schema.validate(json.loads((BUNDLED / case.file).read_bytes()))
    assert schema.is_valid({"id": "a", "rows": [{}], "steps": ["{*row.x}", {"run": ["a"], "timeout": "{row.t}"}]})
    for step in ({"rn": []}, {"run": ["a"], "expect": {"stdot": ""}}, {"assert": {"files": {"a": {"mode": 7}}}}):
        assert not schema.is_valid({"id": "a", "steps": [step]})


def test_the_script_schema():
    schema = jsonschema.Draft202012Validator(script_schema())
    assert schema.is_valid([{"expect": {"turn": 1}, "reply": {"text": "x"}}])
    assert not schema.is_valid([{"reply": {"txt": "x"}}])
