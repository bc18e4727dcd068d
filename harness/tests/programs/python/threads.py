"""Needs no PyTorch. Keeps objects on one thread, and on another what it allocates with no GIL."""

import ctypes
import threading

import peakgate

libc = ctypes.CDLL(None)
kept = []


def keep_objects():
    kept.append(bytes(3 << 20))  # OBJECTS


def keep_without_gil():
    libc.malloc(1 << 20)  # NO GIL


for _ in range(12):
    with peakgate.step():
        threads = [threading.Thread(target=work) for work in (keep_objects, keep_without_gil)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
