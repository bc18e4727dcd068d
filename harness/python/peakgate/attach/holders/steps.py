"""Names the references from one object to others, as they would be written in Python."""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Container, Iterator
from contextlib import suppress
from types import (
    AsyncGeneratorType,
    CellType,
    CoroutineType,
    FrameType,
    FunctionType,
    GeneratorType,
)
from typing import Any

from .classes import attributes, class_dict, class_name, is_a, module_name, read_field, slots
from .contents import MODULE_REGISTRIES, Contents
from .places import Step
from .roots import frame_locals

_MAX_RECORD_KEYS = 16  # A dict with more is taken for a collection, whose keys merge.
_MAX_KEY_LENGTH = 40
_DIGITS = re.compile(r"\d+")
_ANY_ITEM = Step("[*]", "[]")
_KEY = Step(".<key>", "key")
_FRAME_FIELDS = (
    (GeneratorType, "gi_frame"),
    (CoroutineType, "cr_frame"),
    (AsyncGeneratorType, "ag_frame"),
)
_EXCEPTION_FIELDS = ("args", "__cause__", "__context__")
_PLUMBING = ("__closure__", "__dict__", "tb_frame", "f_back", "gi_frame", "cr_frame", "ag_frame")


class Steps:
    def __init__(self, contents: Contents, user_modules: Container[str]) -> None:
        self._torch = contents.torch
        self._array_types = contents.array_types
        self._user_modules = user_modules
        self._slots: dict[int, list[tuple[str, Any]]] = {}

    def is_users(self, cls: type) -> bool:
        return module_name(cls) in self._user_modules

    def from_object(self, obj: Any, wanted: Container[int]) -> dict[int, Step]:
        """The steps to those referents whose ids are wanted, by id.

        Plumbing has no step: for a `__dict__` or a cell, the objects inside it are given.
        """
        steps: dict[int, Step] = {}
        for source in (self._items, _variables, self._attributes):
            for child, step in source(obj, wanted):
                if type(child) is not CellType:
                    steps.setdefault(id(child), step)
        return steps

    def _items(self, obj: Any, wanted: Container[int]) -> Iterator[tuple[Any, Step]]:
        if is_a(obj, dict):
            is_record = dict.__len__(obj) <= _MAX_RECORD_KEYS
            for key, value in dict.items(obj):
                if id(value) in wanted:
                    yield value, _key_step(key, is_record)
                if id(key) in wanted:
                    yield key, _KEY
        elif is_a(obj, (set, frozenset)):
            members = (set if is_a(obj, set) else frozenset).__iter__(obj)
            yield from ((member, _ANY_ITEM) for member in members if id(member) in wanted)
        else:
            fields = class_dict(type(obj)).get("_fields") if is_a(obj, tuple) else None
            names = fields if type(fields) is tuple else ()
            for index, item in enumerate(self._sequence(obj)):
                if id(item) not in wanted:
                    continue
                if index < len(names) and type(names[index]) is str:
                    yield item, Step(f".{names[index]}", f".{names[index]}")
                else:
                    yield item, Step(f"[{index}]", "[]")

    def _sequence(self, obj: Any) -> Any:
        base: Any
        for base in (list, tuple, deque):
            if is_a(obj, base):
                return base.__iter__(obj)
        for base in self._array_types:
            if is_a(obj, base) and base.dtype.__get__(obj).kind == "O":
                return base.flat.__get__(obj)
        return ()

    def _attributes(self, obj: Any, wanted: Container[int]) -> Iterator[tuple[Any, Step]]:
        is_static = is_a(obj, type)
        cls = obj if is_static else type(obj)
        owner, is_users = class_name(cls), self.is_users(cls)
        for name, value, is_public in self._fields(obj):
            if id(value) not in wanted or type(name) is not str or name in _PLUMBING:
                continue
            if name.isdigit():
                yield value, Step(f"[{name}]", "[]")
            else:
                is_internal = not (is_users or is_public)
                yield value, Step(f".{name}", f".{name}", owner, is_users, is_internal, is_static)

    def _fields(self, obj: Any) -> Iterator[tuple[Any, Any, bool]]:
        """Name, value, and whether the name is the user's even on a library's class."""
        if is_a(obj, type):
            yield from ((name, value, False) for name, value in class_dict(obj).items())
            return
        fields = attributes(obj)
        if is_a(obj, self._torch.module_types):
            for registry in (fields.pop(name, None) for name in MODULE_REGISTRIES):
                if is_a(registry, dict):
                    yield from ((name, value, True) for name, value in dict.items(registry))
        if is_a(obj, self._torch.tensor_types):
            fields.update(self._torch.fields(obj))
        if is_a(obj, BaseException):
            fields.update((name, read_field(obj, name)) for name in _EXCEPTION_FIELDS)
        if id(type(obj)) not in self._slots:
            self._slots[id(type(obj))] = slots(type(obj))
        for name, slot in self._slots[id(type(obj))]:
            with suppress(Exception):  # Never assigned.
                fields[name] = slot.__get__(obj)
        yield from ((name, value, False) for name, value in fields.items())


def _key_step(key: object, is_record: bool) -> Step:
    if type(key) is int and key.bit_length() <= 64:
        return Step(f"[{key}]", "[]")
    if type(key) is not str or len(key) > _MAX_KEY_LENGTH:
        return _ANY_ITEM
    text = f"[{json.dumps(key)}]"
    return Step(text, _DIGITS.sub("0", text) if is_record else "[]")


def _variables(obj: Any, wanted: Container[int]) -> Iterator[tuple[Any, Step]]:
    for label, value in _labelled_variables(obj):
        if id(value) in wanted:
            yield value, Step(f".<{label}>", label)


def _labelled_variables(obj: Any) -> Iterator[tuple[str, Any]]:
    for cls, field in _FRAME_FIELDS:
        if type(obj) is cls:
            obj = getattr(obj, field)
    if type(obj) is FrameType:
        for name, value in frame_locals(obj):
            yield f"local {name} of {obj.f_code.co_name}", value
    elif type(obj) is FunctionType:
        code = obj.__code__
        for name, cell in zip(code.co_freevars, obj.__closure__ or ()):
            with suppress(ValueError):  # An empty cell.
                yield f"closure {name}", cell.cell_contents
        parameters = reversed(code.co_varnames[: code.co_argcount])
        defaults = zip(parameters, reversed(obj.__defaults__ or ()))
        for name, value in (*defaults, *dict.items(obj.__kwdefaults__ or {})):
            yield f"default {name}", value
