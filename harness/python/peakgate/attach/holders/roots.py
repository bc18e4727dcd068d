"""The variables and exit handlers at which paths start, sorted by whose code they are in."""

from __future__ import annotations

import atexit
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from .classes import attributes, class_name, is_a, read_field
from .places import Origin, Place

_STANDARD_LIBRARY = os.__file__.rpartition("/")[0] + "/"
_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")


class _Scope(NamedTuple):
    origin: Origin
    variables: list[tuple[str, Any]]
    prefix: str = ""
    function: str = ""


def frame_locals(frame: FrameType) -> list[tuple[str, Any]]:
    """Empty for the frame of a module, whose variables are globals."""
    variables = frame.f_locals
    if variables is frame.f_globals:
        return []
    if is_a(variables, dict):
        return _named(variables)  # type: ignore[arg-type,unused-ignore]
    # A function has a proxy since Python 3.13. Any other mapping is the user's own.
    return list(variables.items()) if frame.f_code.co_flags & inspect.CO_OPTIMIZED else []


def is_standard_library(filename: str) -> bool:
    return filename.startswith(_STANDARD_LIBRARY) and not _is_installed(filename)


def _is_installed(filename: str) -> bool:
    return any(folder in filename for folder in _PACKAGE_FOLDERS)


def _named(namespace: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in list(dict.items(namespace)) if type(name) is str]


class Roots:
    def __init__(self, frames: Sequence[FrameType], is_own: Callable[[str], bool]) -> None:
        self.user_modules: set[str] = set()
        # Modules, their dicts and running frames: a path through one has a better start inside it.
        self.scopes_as_objects: list[Any] = [sys.modules]
        self._is_own = is_own
        self._scopes: list[_Scope] = []
        self._origins: dict[int, Origin] = {}

        modules = [sys.modules.get("__main__"), *list(sys.modules.values())]
        for module in modules:
            if is_a(module, ModuleType):
                self.scopes_as_objects.append(module)
                self._add_globals(
                    read_field(module, "__dict__"), attributes(module).get("__file__")
                )
        for innermost in frames:
            for frame in _outermost_first(innermost):
                self._add_frame(frame)

    def globals_of(self, origin: Origin) -> Iterator[tuple[Any, Place]]:
        return _variables(s for s in self._scopes if s.origin is origin and not s.function)

    def locals_of(self, origin: Origin) -> Iterator[tuple[Any, Place]]:
        return _variables(s for s in self._scopes if s.origin is origin and s.function)

    def _add_frame(self, frame: FrameType) -> None:
        self.scopes_as_objects.append(frame)
        filename = frame.f_code.co_filename
        origin = self._add_globals(frame.f_globals, filename)
        if self._is_own(filename):
            origin = Origin.PEAKGATE
        self._scopes.append(_Scope(origin, frame_locals(frame), function=frame.f_code.co_name))

    def _add_globals(self, namespace: dict[str, Any], filename: object) -> Origin:
        if not is_a(namespace, dict):
            return Origin.LIBRARY
        if id(namespace) not in self._origins:
            name = dict.get(namespace, "__name__")
            name = name if type(name) is str else "__main__"
            origin = self._origin(name, filename if type(filename) is str else "")
            if origin is Origin.USER:
                self.user_modules.add(name)
            prefix = "" if name in ("__main__", "__mp_main__") else f"{name}."
            self._origins[id(namespace)] = origin
            self.scopes_as_objects.append(namespace)
            self._scopes.append(_Scope(origin, _named(namespace), prefix))
        return self._origins[id(namespace)]

    def _origin(self, module: str, filename: str) -> Origin:
        if filename and self._is_own(filename):
            return Origin.PEAKGATE
        is_library = (
            not filename.startswith("/") or is_standard_library(filename) or _is_installed(filename)
        )
        return Origin.LIBRARY if is_library and module != "__main__" else Origin.USER


def _outermost_first(frame: FrameType | None) -> list[FrameType]:
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def _variables(scopes: Iterable[_Scope]) -> Iterator[tuple[Any, Place]]:
    for scope in scopes:
        for name, value in scope.variables:
            yield value, Place(scope.prefix + name, scope.origin, scope.function)


class _Handler(partial):  # type: ignore[type-arg]
    """Is registered in the program's function's place."""

    function: Callable[..., Any]

    def __eq__(self, other: object) -> bool:
        """As `atexit.unregister` would have compared the function."""
        return self.function is other or self.function == other


_handlers: WeakValueDictionary[int, _Handler] = WeakValueDictionary()


def watch_atexit() -> None:
    """The interpreter keeps what `atexit` holds where the collector cannot see it."""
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
