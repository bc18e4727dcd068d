"""Leaks through the holder that its argument names. It needs no PyTorch."""

from __future__ import annotations

import atexit
import ctypes
import sys
import threading
import zlib

import peakgate

BLOCK = 256 << 10
streams: list[object] = []


def flush(block: bytes) -> None:
    """Is called at the exit."""


def loop(kind: str) -> None:
    history = []
    for _ in range(40):
        with peakgate.step():
            if kind == "native":
                streams.append(zlib.compressobj())
            elif kind == "atexit":
                atexit.register(flush, bytes(BLOCK))
            elif kind == "lost":
                libc.malloc(BLOCK)
            else:
                history.append(bytes(BLOCK))


libc = ctypes.CDLL(None)
if sys.argv[1] == "thread":
    thread = threading.Thread(target=loop, args=["thread"])
    thread.start()
    thread.join()
else:
    loop(sys.argv[1])
