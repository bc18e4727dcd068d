"""Tells which objects may own native memory.

They are those of extension types, those with `__del__`, and a running profiler.
"""

from __future__ import annotations

import builtins
import sys
import types
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from . import layout
from .classes import attributes, class_dict, class_name, is_a, module_name, slots, type_field
from .contents import Contents
from .paths import Paths
from .places import Origin, Place
from .roots import is_standard_library
from .tally import Share
from .tensors import loaded
from .walk import Walk

# These point to nothing but objects and buffers that the walk finds by itself.
_INTERPRETERS_TYPES = frozenset(
    id(cls)
    for cls in (*vars(builtins).values(), *vars(types).values(), weakref.ref)
    if is_a(cls, type) and class_name(cls) != "PyCapsule"
)
_PACKAGES_WITHOUT_HANDLES = ("numpy", "torch")

_FEWEST_HANDLES = 8  # Smaller numbers divide each other by chance.


class Kind(NamedTuple):
    name: str
    words: int  # Of an instance's body, if some of them are an extension's.
    has_finalizer: bool  # Its attributes may be addresses, as in a wrapper made with ctypes.
    may_be_handle: bool  # It may stand for memory that a library keeps in a table of its own.


class Owners:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._kinds: dict[int, Kind | None] = {}

    def kind(self, obj: object) -> Kind | None:
        """None for an object whose memory Python accounts for."""
        cls = type(obj)
        if id(cls) not in self._kinds:
            self._kinds[id(cls)] = self._kind_of(cls)
        return self._kinds[id(cls)]

    def _kind_of(self, cls: type) -> Kind | None:
        contents = self._contents
        understood = (type, *contents.array_types, *contents.torch.storage_types)
        if issubclass(cls, understood) or contents.reader(cls).may_have_graph:
            return None
        bases = type_field(cls, "__mro__") or ()
        extensions = list(filter(_adds_native_fields, bases))
        finalized = [b for b in bases if type(class_dict(b).get("__del__")) is types.FunctionType]
        if not extensions and not finalized:
            return None
        return Kind(
            class_name(cls),
            layout.body_words(cls) if extensions else 0,
            bool(finalized),
            any(map(_may_make_handles, extensions + finalized)),
        )


def fields_of(obj: object, kind: Kind) -> list[int]:
    """Those that could be addresses."""
    words = layout.body(obj, kind.words)
    if kind.has_finalizer:
        words += [value for value in attributes(obj).values() if type(value) is int]
    return words


def _adds_native_fields(cls: type) -> bool:
    """Whether the class adds more to its base than a `class` statement can."""
    base = type_field(cls, "__base__")
    if base is None or id(cls) in _INTERPRETERS_TYPES:
        return False
    added: int = type_field(cls, "__basicsize__") - type_field(base, "__basicsize__")
    fields = len(slots(cls)) - len(slots(base))
    for offset in ("__dictoffset__", "__weakrefoffset__"):
        fields += type_field(cls, offset) != 0 and type_field(base, offset) == 0
    return added > fields * layout.WORD


def _may_make_handles(cls: type) -> bool:
    # A type that is defined statically has its module in its name, and not in its dict.
    module = module_name(cls) or type.__repr__(cls).partition("'")[2].rpartition(".")[0]
    package = module.partition(".")[0]
    file = attributes(sys.modules.get(module)).get("__file__")
    is_installed = type(file) is str and not is_standard_library(file)
    return is_installed and package not in _PACKAGES_WITHOUT_HANDLES


def share_of_handles(
    walk: Walk, paths: Paths, owners: Owners, positions: range, blocks: dict[int, int]
) -> Share | None:
    """Relates native blocks to objects that only have a number for them, as those of HDF5 do.

    No pointer leads from such a handle to its memory. The evidence is that the program keeps a
    collection of them, and that there are so many blocks of one size for each. All the blocks go to
    the collection that accounts for the most, if that is a quarter.
    """
    names = {
        position: kind.name
        for position in positions
        if (kind := owners.kind(walk.objects[position])) and kind.may_be_handle
    }
    paths.resolve(names)
    groups: defaultdict[tuple[Place, str], set[int]] = defaultdict(set)
    for position, name in names.items():
        if paths.places[position].origin is Origin.USER:
            groups[paths.places[position], name].add(id(walk.objects[position]))

    sizes, total = Counter(blocks.values()), sum(blocks.values())
    best, most = None, total // 4
    for (place, name), handles in groups.items():
        if len(handles) >= _FEWEST_HANDLES and (size := _bytes_in_step(len(handles), sizes)) > most:
            best, most = Share(place, len(handles), total, is_guess=True, native_type=name), size
    return best


def _bytes_in_step(handles: int, sizes: Counter[int]) -> int:
    """The newest handle may not be in the collection yet, and the first one's blocks may be old."""
    return sum(
        size * count
        for size, count in sizes.items()
        if any(count % (handles + spare) == 0 for spare in (-1, 0, 1))
    )


def is_profiling_without_end(objects: Iterable[object]) -> bool:
    """Whether a profiler records this thread, and none among `objects` has a schedule."""
    if not any(is_enabled() for is_enabled in loaded("torch._C._autograd", "_profiler_enabled")):
        return False
    profilers = loaded("torch.profiler", "profile")
    return not any(
        is_a(obj, profilers) and attributes(obj).get("record_steps") is True for obj in objects
    )
