"""A CUDA job that uses each kind of memory. Its arguments are the ways and the bugs to add."""

import ctypes
import os
import sys
import time

import torch
from torch.utils.data import DataLoader

MIB = 1 << 20
WORDS = set(sys.argv[1:])
library = ctypes.CDLL(os.environ["DEVICE_LIBRARY"])
for way in (library.take_by_runtime, library.take_by_driver, library.take_by_mapping):
    way.restype = ctypes.c_void_p
if WORDS & {"plugged", "arena"}:
    pair = ("allocate", "give_back")
    if "arena" in WORDS:
        pair = ("allocate_from_arena", "release_nothing")
    plugged = torch.cuda.memory.CUDAPluggableAllocator(os.environ["DEVICE_LIBRARY"], *pair)
    torch.cuda.memory.change_current_allocator(plugged)

kept = []
if "pin_early" in WORDS:
    kept.append(torch.empty(3 * MIB, dtype=torch.uint8, pin_memory=True))  # EARLY
network = torch.nn.Linear(256, 256).cuda()
pool = torch.cuda.MemPool() if "pool" in WORDS else None


def use_libraries():
    size = ctypes.c_size_t(2 * MIB)
    for way in ("runtime", "driver", "mapping"):
        block = ctypes.c_void_p(getattr(library, f"take_by_{way}")(size))
        if way not in WORDS:
            library.unmap(block, size) if way == "mapping" else library.give_back(block)


def keep(output):
    if "losses" in WORDS and pool is not None:
        with torch.cuda.use_mem_pool(pool):
            kept.append(torch.zeros(128, device="cuda"))
    elif "losses" in WORDS:
        kept.append(torch.zeros(128, device="cuda"))  # LOSS
    if "copies" in WORDS:
        kept.append(output.detach().to("cpu", non_blocking=True))  # COPY
    if "register" in WORDS:
        kept.append(torch.zeros(4096, dtype=torch.uint8))
        torch.cuda.cudart().cudaHostRegister(kept[-1].data_ptr(), 4096, 0)
    if "hoard" in WORDS:
        kept.append(torch.empty(64 * MIB, dtype=torch.uint8, device="cuda"))  # HOARD
    if "graphs" in WORDS:
        kept.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(kept[-1]):
            torch.empty(64 * MIB, dtype=torch.uint8, device="cuda").zero_()
    if "splinters" in WORDS:  # Each large segment is left with a small tensor in it.
        torch.empty((64 + 2 * len(kept)) * MIB, dtype=torch.uint8, device="cuda")
        kept.append(torch.empty(33 * MIB, dtype=torch.uint8, device="cuda"))


workers = 2 if "loader" in WORDS else 0
loader = DataLoader(torch.ones(12 * 24, 256), 24, num_workers=workers, pin_memory=workers > 0)
for _ in range(2):
    for batch in loader:  # BATCH
        network.zero_grad()
        output = network(batch.cuda())
        output.sum().backward()
        if "libraries" in WORDS:
            use_libraries()
        if "batches" in WORDS:
            kept.append(batch)
        if "slow" in WORDS:
            time.sleep(0.05)
        keep(output)
if "own_peak" in WORDS:
    print("own peak", torch.cuda.max_memory_allocated())
