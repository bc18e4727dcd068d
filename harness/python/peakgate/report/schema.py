"""Builds typed records from parsed JSON, as their annotations describe them.

Every string is made printable here, so the writers have only their own markup to escape.
"""

from __future__ import annotations

import collections.abc
from functools import lru_cache
from typing import Any, Callable, NewType, Union, get_args, get_origin

from peakgate.support.json_file import LARGEST_NUMBER
from peakgate.support.text import brief, printable

Word = NewType("Word", str)
"""A command's argument, kept exactly. Show it only through `shell_line`."""

Reader = Callable[[Any], Any]


class Record:
    """A key whose attribute has a default may be absent or null. Unknown keys are ignored."""

    def check(self) -> None:
        """Raises SchemaError if the fields do not agree with each other."""


class SchemaError(Exception):
    def __init__(self, complaint: str) -> None:
        super().__init__(complaint)
        self.place = ""

    def __str__(self) -> str:
        return f"{self.place.lstrip('.') or 'the file'} {self.args[0]}"


@lru_cache(maxsize=None)
def reader_of(kind: Any) -> Reader:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Union:  # Only Optional is used, and a record leaves out what is null.
        return reader_of(arguments[0])
    if origin is collections.abc.Sequence:
        return _sequence_reader(arguments[0])
    if origin is collections.abc.Mapping:
        return _mapping_reader(arguments[1])
    return _SCALAR_READERS.get(kind) or _record_reader(kind)


def _expect(value: Any, kind: type, description: str) -> Any:
    if type(value) is not kind:
        raise SchemaError(f"must be {description}")
    return value


def _read_number(value: Any) -> Any:
    if type(value) not in (int, float) or not -LARGEST_NUMBER <= value <= LARGEST_NUMBER:
        raise SchemaError("must be a number that fits 64 bits")
    return value


_SCALAR_READERS: dict[Any, Reader] = {
    str: lambda value: printable(_expect(value, str, "a string")),
    Word: lambda value: _expect(value, str, "a string"),
    bool: lambda value: _expect(value, bool, "true or false"),
    int: lambda value: round(_read_number(value)),
}


def _read_at(place: str | int, read: Reader, value: Any) -> Any:
    try:
        return read(value)
    except SchemaError as error:
        error.place = (f"[{place}]" if isinstance(place, int) else f".{brief(place)}") + error.place
        raise


def _needs_no_reading(kind: Any, items: list[Any]) -> bool:
    """Curves are most of a result, and this passes over them without a call for each point."""
    if kind not in (int, str) or set(map(type, items)) != {kind}:
        return False
    if kind is str:
        return "".join(items).isprintable()
    return bool(min(items) >= -LARGEST_NUMBER and max(items) <= LARGEST_NUMBER)


def _sequence_reader(kind: Any) -> Reader:
    read_item = reader_of(kind)

    def read(value: Any) -> Any:
        if _needs_no_reading(kind, _expect(value, list, "an array")):
            return value
        return [_read_at(index, read_item, item) for index, item in enumerate(value)]

    return read


def _mapping_reader(kind: Any) -> Reader:
    read_item = reader_of(kind)

    def read(value: Any) -> Any:
        items = _expect(value, dict, "an object").values()
        keys = map(printable, value)
        return {key: _read_at(key, read_item, item) for key, item in zip(keys, items)}

    return read


def _record_reader(kind: type[Record]) -> Reader:
    fields = [
        (name, reader_of(annotation), annotation is int, hasattr(kind, name))
        for name, annotation in kind.__annotations__.items()
    ]

    def read(value: Any) -> Record:
        _expect(value, dict, "an object")
        record = kind()
        for name, read_field, is_number, has_default in fields:
            item = value.get(name)
            if is_number and type(item) is int and abs(item) <= LARGEST_NUMBER:
                setattr(record, name, item)  # Most of a long run's values, so spared three calls.
            elif item is not None:
                setattr(record, name, _read_at(name, read_field, item))
            elif not has_default:
                raise SchemaError(f"has no '{name}'")
        record.check()
        return record

    return read
