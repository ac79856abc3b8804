import json

import pytest
import yaml as pyyaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kogen_control.formats.yaml import MAX_BYTES, YamlError, load

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
texts = st.text("abc xyz:#-[]{},'\"\\/\n\té*&", max_size=8)
values = st.recursive(
    texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=10
)


def block(value, indent=0):
    pad = " " * indent
    if not value or isinstance(value, str):
        return f"{pad}{json.dumps(value, ensure_ascii=False)}  # note\n"
    if isinstance(value, list):
        return "".join(f"{pad}-\n\n{block(entry, indent + 3)}" for entry in value)
    return "".join(f"{pad}{json.dumps(key, ensure_ascii=False)}:\n{block(v, indent + 1)}" for key, v in value.items())


@seeded
@given(values, st.sampled_from([None, 2]))
def test_flow_documents_read_back(value, indent):
    assert load(json.dumps(value, ensure_ascii=False, indent=indent).encode()) == value


@seeded
@given(values)
def test_block_documents_read_back_with_either_line_ending(value):
    assert load(block(value).encode()) == value
    assert load(block(value).replace("\n", "\r\n").encode()) == value


@seeded
@given(st.lists(st.sampled_from([*"ab:-[]{},'\"#&|\\% \n\t", ": ", "- ", "\n  ", "é"]), max_size=14).map("".join))
def test_any_text_gives_a_value_or_an_error_on_one_of_its_lines(text):
    try:
        assert isinstance(load(text.encode()), str | list | dict)
    except YamlError as error:
        assert 1 <= error.line <= text.count("\n") + 1


def test_an_ordinary_file_means_what_it_does_in_full_yaml():
    text = (
        "# jobs\nurl: http://host:80/a#b  # kept up to here\nsaid: 'it''s'\njobs:\n"
        '  - name: two words\n    argv: [run, "{x}",\n      --fast]\n  - {name: b, at: 1:30}\nnone: {}\n'
    )
    assert load(text.encode()) == pyyaml.load(text, pyyaml.BaseLoader)


@pytest.mark.parametrize(
    ("data", "line", "message"),
    [
        (b"#" * (MAX_BYTES + 1), 1, "maximum size"),
        (b"\xef\xbb\xbfa: b", 1, "BOM"),
        (b"a: b\nc: \xff", 2, "not valid UTF-8"),
        (b"a:\n\tb: c", 2, "tab character"),
        (b"a: b\n---\n", 2, "document markers"),
        (b"a: |\n  b", 1, "block scalars"),
        (b"a: b\n<<: *c", 2, "anchors, aliases, and tags"),
        (b"a: " + b"[" * 64 + b"]" * 64, 1, "nesting depth"),
        (b"<<: {a: b}", 1, "merge key"),
        (b'a: "\\u00e9"', 1, "Unicode escape"),
        (b'a: "\\q"', 1, "unsupported escape \\q"),
        (b"a: 'b\nc: d'", 1, "unterminated quoted"),
        (b'a: "b" c', 1, "after closing quote"),
        (b"a: [b[0], c]", 1, 'quote "b[0]"'),
        (b"a: [b,, c]", 1, "near , c]"),
        (b"a: [b,\nc: [d]", 1, "unterminated flow"),
        (b"a: [b] c", 1, "trailing text"),
        (b"a: b: c", 1, 'inside a value: "b: c"'),
        (b"a: - b", 1, "value position"),
        (b"a: b\n  c: d", 2, "unexpected indentation"),
        (b"a: b\nc: d\na: e", 3, 'duplicate key "a"'),
        (b"a:\n- b", 1, "key has no value"),
        (b"a:\n  - b\n  -\nc: d", 3, "item has no value"),
        (b"# nothing\n", 1, "empty document"),
        (b"a: b: c\n\td: e", 1, "inside a value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_first_error_is_reported_with_its_line(data, line, message):
    with pytest.raises(YamlError) as raised:
        load(data)
    assert raised.value.line == line
    assert message in raised.value.message
