"""Relates Python objects to the heap blocks that they live in and point to."""

from __future__ import annotations

import ctypes
import sys

from .classes import type_field

WORD = ctypes.sizeof(ctypes.c_size_t)
_HEAD_WORDS = object.__basicsize__ // WORD
_HAS_GC = 1 << 14
_HAS_PREHEADER = (1 << 3 | 1 << 4) if sys.version_info >= (3, 11) else 0  # Managed weakref, dict.

# The address space as an array. Only the words of a live object are ever read from it.
_WORDS = (ctypes.c_size_t * (sys.maxsize // WORD)).from_address(0)


def header_bytes(cls: type) -> int:
    """How far into its block an instance starts."""
    flags = type_field(cls, "__flags__")
    return 2 * WORD * (bool(flags & _HAS_GC) + bool(flags & _HAS_PREHEADER))


def body_words(cls: type) -> int:
    """The length of the fixed part of an instance, where it may point to buffers of its own."""
    if type_field(cls, "__itemsize__"):
        return 0
    return int(type_field(cls, "__basicsize__")) // WORD - _HEAD_WORDS


def body(obj: object, words: int) -> list[int]:
    start = id(obj) // WORD + _HEAD_WORDS
    return _WORDS[start : start + words]
