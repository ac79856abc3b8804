import json

import pytest

from kogen_fake import InvalidInput, limits
from kogen_fake.script.files import decode_script, read_script

STEPS = [{"id": "é", "reply": {"text": "a\u2028b"}}, {"reply": {"text": "c"}}]
LINES = "\n".join(json.dumps(step, ensure_ascii=False) for step in STEPS)


@pytest.mark.parametrize("text", [LINES, f"\n{LINES}\n\n", json.dumps(STEPS), json.dumps(STEPS, indent=2)])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_ordinary_form_gives_the_same_steps(tmp_path, text, encoding, newline):
    (path := tmp_path / "my scrípt.json").write_text(text, encoding=encoding, newline=newline)
    assert [(step.id, step.reply.text) for step in read_script(path)] == [("é", "a\u2028b"), ("s2", "c")]


@pytest.mark.parametrize("text", ['{\n  "id": "a"\n}', '{"id": "a",\n "reply": {}}'])
def test_one_step_may_span_lines(text):
    assert [step.id for step in decode_script(text.encode(), "f")] == ["a"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "no steps"),
        (b"[]", "no steps"),
        (b"\xef\xbb\xbf\n", "no steps"),
        (b'{"id": "a"}\n{"id": \n', "f:2"),
        (b'[\n{"id": "a"},\n]', "f:3"),
        (b'{"id": "\xe9"}', "UTF-8"),
        ("[]".encode("utf-16"), "UTF-8"),
        (b" " * (limits.SCRIPT_BYTES + 1), "16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(data, message):
    with pytest.raises(InvalidInput, match=message):
        decode_script(data, "f")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidInput, match=r"absent\.json: No such file"):
        read_script(tmp_path / "absent.json")
