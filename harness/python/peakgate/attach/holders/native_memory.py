"""Reads the process's own heap, where any word may or may not be a pointer."""

from __future__ import annotations

import os
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .layout import WORD

_ALIGNMENT = 16
_SMALLEST_CHUNK = 32
_FLAGS, _PREVIOUS_IS_IN_USE, _IS_MAPPED = 7, 1, 2
_PAGE = 4096
_MOST_BYTES = 64 << 10  # A larger block is data, or has told enough by then.
_GUESSED_BYTES = 128  # Of a block whose allocator puts no size before it.


class NativeMemory:
    """Reads through the kernel, so that a stale pointer is an error and not a crash."""

    def __init__(self, descriptor: int, maps: bytes) -> None:
        self._descriptor = descriptor
        self._bounds: list[int] = []  # The start and the end of each region in turn.
        for line in maps.splitlines():
            span, access, _, _, _, *name = line.split()
            # Not files or devices, and not a library's globals, which belong to no one object.
            if access == b"rw-p" and (not name or name[0].startswith((b"[heap", b"[anon"))):
                self._bounds += (int(bound, 16) for bound in span.split(b"-"))

    def pointers_among(self, words: Sequence[int]) -> list[int]:
        bounds = self._bounds
        return [word for word in words if word and bisect_right(bounds, word) % 2]

    def block(self, address: int) -> Sequence[int]:
        """The words of the block that starts at the address."""
        if address % _ALIGNMENT:
            return ()
        return self._words(address, min(self.size(address) or _GUESSED_BYTES, _MOST_BYTES))

    def size(self, address: int) -> int:
        """From the header that glibc's malloc puts before a block; 0 if there is none."""
        for header in self._words(address - WORD, WORD):
            size = header & ~_FLAGS
            if size < _SMALLEST_CHUNK or size % _ALIGNMENT:
                break
            if header & _IS_MAPPED:
                is_whole_pages = size % _PAGE == 0 and address % _PAGE == 2 * WORD
                return size - 2 * WORD if is_whole_pages else 0
            following = self._words(address + size - WORD, WORD)
            if following and following[0] & _PREVIOUS_IS_IN_USE:
                return size - WORD
        return 0

    def _words(self, address: int, size: int) -> Sequence[int]:
        region = bisect_right(self._bounds, address)
        if region % 2 == 0:
            return ()
        try:
            data = os.pread(self._descriptor, min(size, self._bounds[region] - address), address)
        except OSError:
            return ()
        return array("Q", data[: len(data) - len(data) % WORD])


@contextmanager
def native_memory() -> Iterator[NativeMemory]:
    """Where the kernel does not show a process its memory, there is nothing in it."""
    try:
        maps = Path("/proc/self/maps").read_bytes()
        descriptor = os.open("/proc/self/mem", os.O_RDONLY)
    except OSError:
        yield NativeMemory(-1, b"")
        return
    try:
        yield NativeMemory(descriptor, maps)
    finally:
        os.close(descriptor)
