"""What an object refers to, and which of the blocks are its own."""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import Any, NamedTuple

from . import layout
from .classes import attributes, is_a, read_field
from .nodes import is_node_type, packed
from .tensors import Torch, loaded

MODULE_REGISTRIES = ("_parameters", "_buffers", "_modules")

# Objects own further heap blocks that cannot be located from Python: a node's edges and saved
# variables, a tensor's autograd metadata, an instance's values. These are generous bounds on
# the bytes of those, for each byte that was located.
_UNSEEN_PER_TORCH_BYTE = 4
_UNSEEN_PER_OBJECT_BYTE = 1

_MAKE_SHARED_HEADER = 16


class Match(NamedTuple):
    address: int
    unseen_per_byte: int = 0
    is_native: bool = False  # The object leads to it through native structures.


class Reader(NamedTuple):
    """How to treat the instances of one class."""

    referents: Callable[[Any], list[Any]]
    matches: Callable[[Any], list[Match]] | None
    may_have_graph: bool = False


class Contents:
    def __init__(
        self, blocks: dict[int, int], is_heap: bool, block_bytes: Callable[[int], int], torch: Torch
    ) -> None:
        self.blocks = blocks
        self.is_heap = is_heap
        self.block_bytes = block_bytes
        self.torch = torch
        self.array_types = loaded("numpy", "ndarray")
        self.readers: dict[int, Reader] = {}
        self._saved_tensor_types = loaded("torch._C._autograd", "SavedTensor")

    def reader(self, cls: type) -> Reader:
        if id(cls) not in self.readers:
            self.readers[id(cls)] = self._choose_reader(cls)
        return self.readers[id(cls)]

    def graph_head(self, obj: object) -> tuple[Any, int] | None:
        """The node at which the object's graph starts, and which of its outputs the object is."""
        if not is_a(obj, self.torch.tensor_types):
            return obj, 0
        node = self.torch.read(obj, "grad_fn")
        return None if node is None else (node, self.torch.read(obj, "output_nr"))

    def _choose_reader(self, cls: type) -> Reader:
        in_heap = self._heap_matcher(cls) if self.is_heap else None
        if issubclass(cls, self.torch.tensor_types):
            return Reader(self._tensor_referents, self._torch_matcher(cls), may_have_graph=True)
        if issubclass(cls, self.torch.storage_types):
            return Reader(gc.get_referents, self._torch_matcher(cls))
        if is_node_type(cls):
            matcher = self._node_matcher(cls) if self.is_heap else None
            return Reader(_node_referents, matcher, may_have_graph=True)
        if issubclass(cls, self._saved_tensor_types):
            return Reader(packed, in_heap)
        if issubclass(cls, self.torch.module_types):
            return Reader(_module_referents, in_heap)
        if issubclass(cls, self.array_types):
            return Reader(self._array_referents, in_heap)
        if issubclass(cls, dict) and self.is_heap:
            return Reader(_dict_referents, in_heap)
        return Reader(gc.get_referents, in_heap)

    def _heap_matcher(self, cls: type) -> Callable[[Any], list[Match]]:
        blocks, addresses = self.blocks, self.blocks.keys()
        header, words, body = layout.header_bytes(cls), layout.body_words(cls), layout.body

        def matches(obj: object) -> list[Match]:
            start = id(obj) - header
            found = [Match(start, _UNSEEN_PER_OBJECT_BYTE)] if start in blocks else []
            if words and not addresses.isdisjoint(pointers := body(obj, words)):
                # A word that points at another object is that object's to report.
                others = set(map(id, gc.get_referents(obj)))
                found += [Match(word) for word in set(pointers) - others if word in blocks]
            return found

        return matches

    def _torch_matcher(self, cls: type) -> Callable[[Any], list[Match]]:
        header, is_tensor = layout.header_bytes(cls), issubclass(cls, self.torch.tensor_types)

        def matches(obj: object) -> list[Match]:
            storage = self.torch.storage(obj)
            found = [Match(storage.data)] if storage else []
            if self.is_heap:
                parts = [id(obj) - header, storage.impl if storage else 0]
                parts.append(self.torch.read(obj, "_cdata") if is_tensor else 0)
                found += [Match(part, _UNSEEN_PER_TORCH_BYTE) for part in parts]
            return [match for match in found if match.address in self.blocks]

        return matches

    def _node_matcher(self, cls: type) -> Callable[[Any], list[Match]]:
        header, words = layout.header_bytes(cls), layout.body_words(cls)

        def matches(node: object) -> list[Match]:
            # The wrapper points to the C++ node, which may share a block with its use count.
            pointers = layout.body(node, words)
            starts = {id(node) - header, *pointers, *(p - _MAKE_SHARED_HEADER for p in pointers)}
            return [
                Match(start, _UNSEEN_PER_TORCH_BYTE) for start in starts if start in self.blocks
            ]

        return matches

    def _tensor_referents(self, tensor: object) -> list[Any]:
        fields = [value for _, value in self.torch.fields(tensor)]
        # The graph is left for later, so that a plain path to a block is found first.
        others = [obj for obj in gc.get_referents(tensor) if not self._is_node(obj)]
        return [*fields, *self.torch.sparse_parts(tensor), *others]

    def _is_node(self, obj: object) -> bool:
        return self.reader(type(obj)).referents is _node_referents

    def _array_referents(self, array: object) -> list[Any]:
        ndarray = self.array_types[0]
        found = [ndarray.base.__get__(array), *gc.get_referents(array)]
        if ndarray.dtype.__get__(array).kind == "O":
            found += ndarray.flat.__get__(array)
        return found


def _node_referents(node: object) -> list[Any]:
    return [read_field(node, "__dict__"), *gc.get_referents(node)]


def _module_referents(module: object) -> list[Any]:
    """Lists children and parameters directly, since a person counts each as one step."""
    fields = attributes(module)
    found: list[Any] = []
    for name in MODULE_REGISTRIES:
        if is_a(fields.get(name), dict):
            found += dict.values(fields[name])
    return [*found, *fields.values(), *gc.get_referents(module)]


def _dict_referents(mapping: dict[Any, Any]) -> list[Any]:
    """The collector is not told of keys that are strings."""
    return [*gc.get_referents(mapping), *dict.keys(mapping)]
