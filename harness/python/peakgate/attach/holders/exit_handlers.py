"""Shows what `atexit` holds, which the interpreter keeps where the collector cannot see it."""

from __future__ import annotations

import atexit
from collections.abc import Iterator
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any, Callable
from weakref import WeakValueDictionary

from .classes import class_name
from .places import Origin, Place


class _Handler(partial):  # type: ignore[type-arg]
    """Is registered in the program's function's place."""

    function: Callable[..., Any]

    def __eq__(self, other: object) -> bool:
        """As `atexit.unregister` would have compared the function."""
        return self.function is other or self.function == other


_handlers: WeakValueDictionary[int, _Handler] = WeakValueDictionary()


def watch_atexit() -> None:
    register = atexit.register

    def register_visibly(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        handler = _Handler(function, *arguments, **keywords)
        handler.function = function
        register(handler)
        _handlers[id(handler)] = handler
        return function

    atexit.register = register_visibly


def exit_handler_roots() -> Iterator[tuple[Any, Place]]:
    """The handlers with one name are one place."""
    places: dict[str, Place] = {}
    for handler in list(_handlers.values()):
        function = handler.func
        parts = {f".args[{index}]": value for index, value in enumerate(handler.args)}
        parts.update((f'.keywords["{name}"]', value) for name, value in handler.keywords.items())
        if type(function) is MethodType or type(function) is BuiltinFunctionType:
            parts[".__self__"] = function.__self__
        parts[""] = function
        for part, value in parts.items():
            name = f"atexit.<handler {_name_of(function)}>{part}"
            yield value, places.setdefault(name, Place(name, Origin.USER))


def _name_of(function: object) -> str:
    if type(function) is MethodType:
        function = function.__func__
    if type(function) is FunctionType:
        return function.__qualname__.rpartition("<locals>.")[2]
    return (
        function.__name__ if type(function) is BuiltinFunctionType else class_name(type(function))
    )
