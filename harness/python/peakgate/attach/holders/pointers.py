"""Follows pointers from objects through native structures, such as from an image to its pixels.

Any word may or may not be a pointer. One counts only if a live heap block of the program's starts
there or just before, and only that block's own bytes are read. So no chain strays into a neighbour,
into freed memory, or into the search's own tables, which hold the address of every block it seeks.
"""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .contents import Match
from .layout import WORD
from .owners import Owners, fields_of
from .walk import Hit, Walk

# Longer chains mostly lead through state that a library shares between its objects.
_MOST_LINKS = 5
_MOST_STRUCTURES = 200_000
_MOST_BYTES = 64 << 10  # A larger block is data, or has told enough by then.
_MOST_PADDING = 64  # A library may align a buffer, or put a header before it.
_ALIGNMENT = 16  # Of a block's start.
_ADDRESSES = range(1 << 12, 1 << 52, WORD)


class Pointers:
    def __init__(self, walk: Walk, owners: Owners) -> None:
        self._walk = walk
        self._owners = owners
        self._size = walk.contents.block_bytes
        self._seen: set[int] = set()
        self._unheld = walk.unheld_blocks()

    def follow(self, positions: range) -> None:
        """Adds a hit for each block that one of these objects leads to. The nearest one wins."""
        # Another thread may release a block meanwhile. Through the kernel, that is no crash.
        with suppress(OSError), Path("/proc/self/mem").open("rb", buffering=0) as memory:
            self._follow(positions, memory.fileno())

    def _follow(self, positions: range, memory: int) -> None:
        walk, level = self._walk, []
        for position in positions:
            obj = walk.objects[position]
            if kind := self._owners.kind(obj):
                walk.budget.check()
                level += [(position, pointer) for pointer in self._new(fields_of(obj, kind))]
        for link in range(_MOST_LINKS):
            following = []
            for position, pointer in level:
                if pointer in self._unheld:
                    walk.hits.append(Hit(position, Match(pointer, is_native=True)))
                if link + 1 < _MOST_LINKS and len(self._seen) < _MOST_STRUCTURES:
                    walk.budget.check()
                    words = _read(memory, pointer, min(self._size(pointer), _MOST_BYTES))
                    following += [(position, onward) for onward in self._new(words)]
            level = following

    def _new(self, words: Iterable[int]) -> list[int]:
        """The blocks that they point to. What an object of Python's holds is its own to report."""
        is_object = self._walk.marks.has_address
        pointers = (w for w in dict.fromkeys(words) if w in _ADDRESSES and not is_object(w))
        starts = dict.fromkeys(map(self._start, pointers))
        new = [start for start in starts if start and start not in self._seen]
        self._seen.update(new)
        return new

    def _start(self, pointer: int) -> int:
        for start in range(
            pointer - pointer % _ALIGNMENT, pointer - _MOST_PADDING - 1, -_ALIGNMENT
        ):
            if size := self._size(start):
                return start if pointer < start + size else 0
        return 0


def _read(memory: int, address: int, size: int) -> Iterable[int]:
    try:
        data = os.pread(memory, size, address)
    except OSError:
        return ()
    return array("Q", data[: len(data) - len(data) % WORD])
