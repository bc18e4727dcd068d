"""Reads the nodes of autograd graphs without unpacking anything through a hook."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from .classes import Refused, class_dict, class_name, fenced, native_field, read_field, type_field
from .tensors import loaded

# These keep tensors in C++ members that Python cannot see.
_OPAQUE_NODES = ("CppFunction", "CopySlices")


class Saved(NamedTuple):
    objects: list[Any]  # The tensors kept for backward; or hooks, and what they packed.
    is_opaque: bool  # The node may hold more.


class _Layout(NamedTuple):
    edges: Any
    raw: list[Any]
    unpacking: list[Any]
    is_opaque: bool


def is_node_type(cls: type) -> bool:
    return native_field(cls, "next_functions") is not None


def packed(saved_tensor: Any) -> list[Any]:
    """What a SavedTensor holds, in the releases that show it without unpacking."""
    found = []
    with suppress(Exception):
        found.append(saved_tensor.data)
        found.append(saved_tensor.unpack_hook)
    return found


class Nodes:
    def __init__(self) -> None:
        self._layouts: dict[int, _Layout] = {}
        saved_tensor = loaded("torch._C._autograd", "SavedTensor")
        self._shows_saved = bool(saved_tensor)
        self._shows_packed = any(hasattr(cls, "data") for cls in saved_tensor)

    def edges(self, node: object) -> list[tuple[Any, int]]:
        """The nodes that made this one's inputs, each with the number of its output."""
        try:
            return [edge for edge in self._layout(node).edges.__get__(node) if edge[0] is not None]
        except Exception:  # The Python side of a custom function can outlive its node.
            return []

    def saved(self, node: object, *, may_unpack: bool) -> Saved:
        layout = self._layout(node)
        is_opaque = layout.is_opaque
        found = [read_field(node, "variable")] if class_name(type(node)) == "AccumulateGrad" else []
        for field in layout.raw:
            with suppress(Exception):  # Freed by backward.
                for saved in _as_tuple(field.__get__(node)):
                    found += packed(saved)
        for field in layout.unpacking if may_unpack else ():
            try:
                found += _as_tuple(fenced(field.__get__, node))
            except Refused:
                is_opaque = True
            except Exception:  # Freed by backward, or changed in place.
                continue
        return Saved(found, is_opaque)

    def _layout(self, node: object) -> _Layout:
        cls = type(node)
        if id(cls) not in self._layouts:
            self._layouts[id(cls)] = self._find_layout(cls)
        return self._layouts[id(cls)]

    def _find_layout(self, cls: type) -> _Layout:
        names = [
            name
            for base in type_field(cls, "__mro__")
            for name in class_dict(base)
            if type(name) is str and name.startswith("_raw_saved_")
        ]
        if self._shows_packed:
            raw, unpacking = names, []
        else:
            raw, unpacking = [], ["saved_tensors", *(name[len("_raw") :] for name in names)]
        return _Layout(
            native_field(cls, "next_functions"),
            _fields(cls, raw),
            _fields(cls, unpacking),
            not self._shows_saved or class_name(cls) in _OPAQUE_NODES,
        )


def _fields(cls: type, names: list[str]) -> list[Any]:
    return [field for name in names if (field := native_field(cls, name)) is not None]


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if type(value) is tuple else (value,)
