"""The limits on a search's time and memory."""

from __future__ import annotations

import os
import time
from pathlib import Path

_SHARE_FOR_NAMING = 0.2  # Of the time: kept back from the search, to name what it found.


class Exhausted(Exception):
    """A limit was reached."""


def private_bytes() -> int:
    """Memory that is this process's alone, which includes the pages copied since a fork."""
    try:
        rollup = Path("/proc/self/smaps_rollup").read_bytes()
        return int(rollup.partition(b"Private_Dirty:")[2].split()[0]) * 1024
    except (OSError, IndexError):
        pass
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0


class Budget:
    def __init__(self, seconds: float, memory: int) -> None:
        start = time.monotonic()
        self._reserve = seconds * _SHARE_FOR_NAMING
        self._deadline = start + seconds - self._reserve
        self._ceiling = private_bytes() + memory
        self._next_reading = start

    def check(self) -> None:
        """Raises Exhausted past a limit. Cheap enough to call every few microseconds."""
        now = time.monotonic()
        if now >= self._deadline:
            raise Exhausted
        if now >= self._next_reading:
            if private_bytes() >= self._ceiling:
                raise Exhausted
            # A reading takes longer the larger the process is.
            self._next_reading = now + max(0.02, 20 * (time.monotonic() - now))

    def release_reserve(self) -> None:
        """Allows what was found to be named, even after a limit has ended the search."""
        self._deadline = max(self._deadline, time.monotonic()) + self._reserve
        self._next_reading = float("inf")
