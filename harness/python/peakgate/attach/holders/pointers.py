"""Follows pointers from objects through native structures, such as from an image to its pixels."""

from __future__ import annotations

from collections.abc import Sequence

from .contents import Match
from .native_memory import NativeMemory
from .owners import Owners, fields_of
from .walk import Hit, Walk

# Longer chains mostly lead through state that a library shares between its objects.
_MOST_LINKS = 5
_MOST_STRUCTURES = 200_000
_MOST_PADDING = 64  # A library that aligns a buffer may keep only the aligned address.
_PADDING_STEP = 16


class Pointers:
    def __init__(self, walk: Walk, owners: Owners, memory: NativeMemory) -> None:
        self._walk = walk
        self._owners = owners
        self._memory = memory
        self._seen: set[int] = set()
        self._unheld = walk.unheld_blocks()

    def follow(self, positions: range) -> None:
        """Adds a hit for each block that one of these objects leads to. The nearest one wins."""
        walk, level = self._walk, []
        for position in positions:
            obj = walk.objects[position]
            if kind := self._owners.kind(obj):
                walk.budget.check()
                level += [(position, pointer) for pointer in self._new(fields_of(obj, kind))]
        for link in range(_MOST_LINKS):
            following = []
            for position, pointer in level:
                self._claim(position, pointer)
                if link + 1 < _MOST_LINKS and len(self._seen) < _MOST_STRUCTURES:
                    walk.budget.check()
                    words = self._memory.block(pointer)
                    following += [(position, onward) for onward in self._new(words)]
            level = following

    def _new(self, words: Sequence[int]) -> list[int]:
        """What an object of Python's holds is that object's to report."""
        pointers = [
            pointer
            for pointer in dict.fromkeys(self._memory.pointers_among(words))
            if pointer not in self._seen and not self._walk.marks.has_address(pointer)
        ]
        self._seen.update(pointers)
        return pointers

    def _claim(self, position: int, pointer: int) -> None:
        for padding in range(0, _MOST_PADDING + 1, _PADDING_STEP):
            start = pointer - padding
            if start in self._unheld and (not padding or self._memory.size(start) > padding):
                del self._unheld[start]
                self._walk.hits.append(Hit(position, Match(start, is_native=True)))
                return
