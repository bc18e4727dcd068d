"""Times the search for holders in a process with many Python objects.

Run it with a Python that has PyTorch. Each search runs in a forked child, so its memory also
includes the pages that it causes to be copied, which under `--explain` it does not. One block is
held by nothing, which makes the search go through every object. Exits with 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import gc
import os
import sys
import threading
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

from peakgate.attach.holders import find_holders
from peakgate.attach.holders.budget import private_bytes

GOAL_SECONDS = 30
GOAL_BYTES = 10**9
OBJECTS_PER_SAMPLE = 5
UNHELD_BLOCK = 0xDEAD << 44


class Sample:
    """Five objects, all containers: the search passes over numbers and strings faster."""

    def __init__(self, index: int) -> None:
        self.tokens = [index % 100]
        self.span = (self.tokens, 1)
        self.labels = {"boxes": []}


def measure(blocks: dict[int, int], *, is_heap: bool) -> bool:
    before = peak = private_bytes()
    done = threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.25):
            peak = max(peak, private_bytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    start = time.monotonic()
    search = find_holders(
        {**blocks, UNHELD_BLOCK: 1},
        is_heap=is_heap,
        block_bytes=lambda address: blocks.get(address, 0),
        frames=[sys._getframe()],
        is_own=lambda filename: "/peakgate/attach/" in filename,
        seconds=10 * GOAL_SECONDS,
        memory=4 * GOAL_BYTES,
    )
    seconds = time.monotonic() - start
    done.set()
    watcher.join()
    pool = "heap" if is_heap else "tensors"
    more = peak - before
    print(
        f"{pool}: {seconds:.1f} s, {more / 1e6:.0f} MB more, {search.holders[0].text}", flush=True
    )
    return search.is_complete and seconds < GOAL_SECONDS and more < GOAL_BYTES


def measure_in_child(blocks: dict[int, int], *, is_heap: bool) -> bool:
    child = os.fork()
    if child == 0:
        os._exit(0 if measure(blocks, is_heap=is_heap) else 1)
    return os.waitpid(child, 0)[1] == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=5_000_000)
    objects = parser.parse_args().objects

    gc.disable()
    samples = [Sample(index) for index in range(objects // OBJECTS_PER_SAMPLE)]
    for sample in samples[::1000]:
        sample.labels["boxes"].append(torch.zeros(4))
    tensors = [sample.labels["boxes"][0] for sample in samples[::1000]]
    storages = {tensor.data_ptr(): 16 for tensor in tensors}
    impls = {tensor._cdata: 200 for tensor in tensors}
    del tensors
    results = [measure_in_child(storages, is_heap=False), measure_in_child(impls, is_heap=True)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
