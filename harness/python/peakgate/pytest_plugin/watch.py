"""The probe's watches, as harness/include/peakgate/probe_api.h declares them."""

from __future__ import annotations

import ctypes
import numbers
from ctypes import POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any, Iterator

from ..support.text import brief

# detail::Pools and detail::Figure.
TENSORS, HEAP = 1, 2
PEAK, GROWTH = 1, 3


class NotMeasuredError(Exception):
    """Says why, with the remedy."""


class Figures(ctypes.Structure):
    _fields_ = (
        ("pool", ctypes.c_char * 24),
        ("peak", c_int64),
        ("end", c_int64),
        ("retained", c_int64),
        ("retained_blocks", c_int64),
        ("allocated", c_int64),
        ("allocated_blocks", c_int64),
        ("growth", c_int64),
    )


def _function(name: str, result: Any, *parameters: Any) -> Any:
    try:
        return ctypes.CFUNCTYPE(result, *parameters)((f"peakgate_{name}_v1", ctypes.CDLL(None)))
    except AttributeError:
        raise NotMeasuredError(
            "the probe is of an earlier release than the plugin; use the peakgate program of the "
            "same installation"
        ) from None


def read_size(size: Any) -> int:
    """Takes a text or a whole number of bytes. Raises ValueError, with the cause."""
    is_whole = isinstance(size, numbers.Real) and not isinstance(size, bool) and size % 1 == 0
    text = str(int(size) if is_whole else size)
    typed, problem = text.encode(errors="replace"), ctypes.create_string_buffer(200)
    read = _function("read_size", c_int64, c_char_p, c_int64, c_char_p, c_int64)
    count: int = read(typed, len(typed), problem, len(problem))
    if count < 0:
        raise ValueError(f"'{brief(text)}' is not a size: {problem.value.decode()}")
    return count


class Watch:
    """Counts from its making until stop(). It must be closed."""

    def __init__(self, pool: str | None, groups: int, repetitions: int = 1) -> None:
        """Without a pool, it watches the groups."""
        self._end_repetition = _function("watch_end_repetition", None, c_void_p)
        self._stop = _function("watch_stop", c_char_p, c_void_p)
        self._read = _function("watch_read", c_int, c_void_p, c_int, POINTER(Figures))
        self._fault = _function("watch_fault", c_char_p, c_void_p, c_char_p, c_int, c_int64)
        self._sites = _function("watch_sites", c_char_p, c_void_p, c_char_p, c_int)
        self._close = _function("watch_close", None, c_void_p)
        start = _function("watch_open", c_void_p, c_char_p, c_int, c_int64, c_int)
        self._handle = start(None if pool is None else pool.encode(), groups, repetitions, True)
        if not self._handle:
            raise NotMeasuredError("the probe ran out of memory for its tables")

    def end_repetition(self) -> None:
        self._end_repetition(self._handle)

    def stop(self) -> None:
        problem = self._stop(self._handle)
        if problem:
            raise NotMeasuredError(problem.decode(errors="replace"))

    def figures(self) -> dict[str, Figures]:
        """By pool, of those that were measured."""
        pools: dict[str, Figures] = {}
        while self._read(self._handle, len(pools), figures := Figures()):
            pools[figures.pool.decode()] = figures
        return pools

    def faults(self, pool: str, figure: int, limit: int | None) -> Iterator[str]:
        """With its sites, if the figure is over the limit, or with none, over the default."""
        question = (self._handle, pool.encode(), figure)
        if fault := self._fault(*question, -1 if limit is None else limit):
            yield (fault + b"\n" + self._sites(*question)).decode(errors="replace").rstrip()

    def close(self) -> None:
        self._close(self._handle)
