"""Turns what people write (scripts, cases, results) into typed values, or into one message that says what to fix."""

import codecs
import difflib
import json
import re
from collections.abc import Iterable, Iterator
from types import UnionType
from typing import Annotated, Any, Literal, NoReturn, TypeVar, Union, get_args, get_origin

import msgspec
import orjson

T = TypeVar("T")

_PATH_PART = re.compile(r"\.([^.\[]+)|\[(\d+)\]|\[\.\.\.\]")


class InvalidInput(ValueError):
    """Something that a user wrote cannot be used. `place` says where, `problem` says why."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place}: {problem}" if place else problem)
        self.place = place
        self.problem = problem


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them when none is near."""
    names = sorted(set(known))
    if near := difflib.get_close_matches(name, names, n=1, cutoff=0.6):
        return f'; did you mean "{near[0]}"?'
    if len(names) > 16:
        return f'; the nearest is "{difflib.get_close_matches(name, names, n=1, cutoff=0)[0]}"'
    return f"; use one of: {', '.join(names)}" if names else ""


def convert(data: Any, type_: type[T], place: str = "") -> T:
    """`msgspec.convert`, with errors that name the place and the nearest valid key or value.

    A class that msgspec does not know is called with the JSON value, and may refuse it with a ValueError.
    """
    try:
        return msgspec.convert(data, type_, dec_hook=_construct)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        inner, expected = _locate(data, type_, path.removesuffix("`"))
        raise InvalidInput(f"{place}{inner}".lstrip("."), _reword(problem, expected)) from None


def parse_json(data: bytes, source: str, first_line: int = 1) -> Any:
    """One JSON document. A repeated key is refused, since only one of its values would count."""
    try:
        value = json.loads(data, object_pairs_hook=_unique_keys, parse_constant=_refuse_constant)
        orjson.dumps(value)  # Refuses what could not be sent on: lone surrogates, huge integers, deep nesting.
    except json.JSONDecodeError as error:
        place = f"{source}:{error.lineno + first_line - 1}:{error.colno}"
        raise InvalidInput(place, f"not valid JSON: {error.msg}") from None
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise InvalidInput(f"{source}:{line}", "not UTF-8 text; save the file as UTF-8") from None
    except RecursionError:
        raise InvalidInput(source, "JSON nested too deeply") from None
    except (ValueError, TypeError) as error:
        raise InvalidInput(source if first_line == 1 else f"{source}:{first_line}", str(error)) from None
    return value


def numbered_json_lines(data: bytes, source: str) -> Iterator[tuple[int, Any]]:
    """JSON Lines, each with its line number. Blank lines are passed over."""
    lines = enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), 1)
    return ((number, parse_json(line, source, number)) for number, line in lines if line.strip())


def parse_json_lines(data: bytes, source: str) -> list[Any]:
    return [value for _, value in numbered_json_lines(data, source)]


def _construct(type_: type, value: Any) -> Any:
    return type_(value)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f'the key "{key}" appears twice in one object')
            seen.add(key)
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _members(type_: Any) -> list[Any]:
    """The plain types that a union or an annotated type stands for."""
    if get_origin(type_) is Annotated:
        return _members(get_args(type_)[0])
    if get_origin(type_) in (Union, UnionType):
        return [member for arm in get_args(type_) for member in _members(arm)]
    return [type_]


def _fields(type_: Any, data: Any) -> dict[str, Any]:
    """The keys and types of the struct that `data` was read as."""
    for member in _members(type_):
        if isinstance(member, type) and issubclass(member, msgspec.Struct):
            config = member.__struct_config__
            if config.tag_field is None or (isinstance(data, dict) and data.get(config.tag_field) == config.tag):
                return {field.encode_name: field.type for field in msgspec.structs.fields(member)}
    return {}


def _element(type_: Any, container: type, position: int) -> Any:
    return next((get_args(m)[position] for m in _members(type_) if get_origin(m) is container), Any)


def _fits(data: Any, type_: Any) -> bool:
    try:
        msgspec.convert(data, type_, dec_hook=_construct)
    except msgspec.ValidationError:
        return False
    return True


def _locate(data: Any, type_: Any, path: str) -> tuple[str, list[str]]:
    """Follows msgspec's error path. Gives it with its map keys filled in, and the names that are valid there."""
    place = ""
    for part in _PATH_PART.finditer(path):
        key, index = part.groups()
        if key is not None and isinstance(data, dict):
            fields = _fields(type_, data)
            if key not in fields:  # The tag of a tagged union.
                tags = [getattr(member, "__struct_config__", None) for member in _members(type_)]
                return f"{place}.{key}", [str(config.tag) for config in tags if config]
            place, data, type_ = f"{place}.{key}", data.get(key), fields[key]
        elif index is not None and isinstance(data, list):
            place, data, type_ = f"{place}[{index}]", data[int(index)], _element(type_, list, 0)
        elif isinstance(data, dict):
            type_ = _element(type_, dict, 1)
            key = next((key for key, value in data.items() if not _fits(value, type_)), "...")
            place, data = f'{place}["{key}"]', data.get(key)
    literals = [str(value) for m in _members(type_) if get_origin(m) is Literal for value in get_args(m)]
    return place, list(_fields(type_, data)) if isinstance(data, dict) else literals


def _reword(problem: str, known: list[str]) -> str:
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        return f'unknown key "{found[1]}"{suggest(found[1], known)}'
    if found := re.fullmatch(r"Invalid (?:enum )?value '?(.*?)'?", problem, re.DOTALL):
        return f'unknown value "{found[1]}"{suggest(found[1], known)}'
    if found := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f'the key "{found[1]}" is required'
    return re.sub("^Expected", "expected", problem)
