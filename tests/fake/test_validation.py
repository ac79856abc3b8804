from typing import Literal

import msgspec
import pytest

from kogen_fake.validation import InvalidInput, convert, parse_json, parse_json_lines


class Inner(msgspec.Struct, forbid_unknown_fields=True):
    colour: Literal["green", "red"]


class Outer(msgspec.Struct, forbid_unknown_fields=True):
    items: dict[str, bool | list[Inner]] = {}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"itmes": {}}, 'top: unknown key "itmes"; did you mean "items"?'),
        ({"items": {"a": True, "b": [{"color": 1}]}}, 'top.items["b"][0]: unknown key "color"; did you mean "colour"?'),
        (
            {"items": {"a": [{"colour": "gren"}]}},
            'top.items["a"][0].colour: unknown value "gren"; did you mean "green"?',
        ),
        ({"items": {"a": [{}]}}, 'top.items["a"][0]: the key "colour" is required'),
        ({"items": []}, "top.items: expected `object`, got `array`"),
    ],
)
def test_an_error_names_the_place_and_the_nearest_name(data, message):
    with pytest.raises(InvalidInput) as raised:
        convert(data, Outer, "top")
    assert str(raised.value) == message


def test_a_file_reads_the_same_however_it_was_saved():
    assert parse_json('\ufeff\r\n{"a":\r\n"é"}'.encode(), "f") == {"a": "é"}
    assert parse_json_lines("\ufeff\r\n1\r\n\r\n  \r\n2".encode(), "f") == [1, 2]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1\n\n{]", "f:3:2: not valid JSON"),
        (b'1\n"\xe9"', "f:2: not UTF-8"),
        (b'{"a": 1, "a": 2}', 'the key "a" appears twice'),
        (b"NaN", "NaN is not a JSON value"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_bad_json_names_its_cause(data, message):
    with pytest.raises(InvalidInput, match=message):
        parse_json_lines(data, "f")
