"""Looks at objects and classes without going through anything that they can override.

That rules out getattr, isinstance (which asks for `__class__`), and hashing or comparing an
object or its class. Tables in this package are therefore keyed by id.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any, NoReturn

_TYPE = vars(type)


def is_a(obj: object, bases: type | tuple[type, ...]) -> bool:
    return issubclass(type(obj), bases)


def type_field(cls: type, name: str) -> Any:
    """One of the fields that every class has, such as `__mro__`."""
    return _TYPE[name].__get__(cls)


def class_name(cls: type) -> str:
    return str.__str__(type_field(cls, "__name__"))


def class_dict(cls: type) -> Mapping[str, Any]:
    return type_field(cls, "__dict__") or {}


def module_name(cls: type) -> str:
    name = class_dict(cls).get("__module__")
    return name if type(name) is str else ""


def native_field(cls: type, name: str) -> Any:
    """The descriptor, implemented in C, that `cls` has or inherits for `name`; or None."""
    for base in type_field(cls, "__mro__") or ():
        field = class_dict(base).get(name)
        if is_a(field, (GetSetDescriptorType, MemberDescriptorType)):
            return field
    return None


def read_field(obj: object, name: str) -> Any:
    """The value of a field implemented in C, or None."""
    field = native_field(type(obj), name)
    try:
        return None if field is None else field.__get__(obj)
    except Exception:
        return None


def attributes(obj: object) -> dict[str, Any]:
    """The entries of the object's `__dict__`, as a plain dict."""
    namespace = read_field(obj, "__dict__")
    if not is_a(namespace, dict):
        return {}
    return {name: value for name, value in list(dict.items(namespace)) if type(name) is str}


def slots(cls: type) -> list[tuple[str, Any]]:
    """Names and descriptors of `__slots__`, and of the like fields of built-in types."""
    return [
        (name, field)
        for base in type_field(cls, "__mro__") or ()
        for name, field in class_dict(base).items()
        if type(field) is MemberDescriptorType and type(name) is str
    ]


class Refused(Exception):
    """The call needed Python code to run."""


def _refuse(*_: object) -> NoReturn:
    raise Refused


def fenced(function: Callable[[Any], Any], argument: object) -> Any:
    """Calls a C function. Any Python function it reaches raises before its first instruction."""
    previous = sys.gettrace()
    sys.settrace(_refuse)
    try:
        # A plain call would go untraced if the search began in a trace or profile function.
        return sys.call_tracing(function, (argument,))
    finally:
        sys.settrace(previous)
