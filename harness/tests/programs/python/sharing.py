"""Trains a little, and then waits with all kinds of shared memory. It prints its tree and files."""

import _posixshmem
import mmap
import os
import time
from multiprocessing import shared_memory
from pathlib import Path

import torch
from small import WORDS, loader, sgd, train_on


def tree(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for task in tasks for child in task.read_text().split()]
    return [pid, *(other for child in children for other in tree(child))]


block = shared_memory.SharedMemory(create=True, size=100)
names = [f"/{block.name}"]
if os.access(Path(torch.__file__).with_name("bin") / "torch_shm_manager", os.X_OK):  # Not conda's.
    torch.multiprocessing.set_sharing_strategy("file_system")
    storage = torch.zeros(100).share_memory_().untyped_storage()
    names.append(storage._share_filename_cpu_()[1].decode())
optimizer, batches = sgd(), iter(loader(50, num_workers=2))
for _ in range(5):
    train_on(next(batches)[0], optimizer)
# As LibTorch leaves one if it is killed before it can unlink it, or tell its manager.
names.append(f"/torch_{os.getpid()}_1234_0")
_posixshmem.shm_open(names[-1], os.O_RDWR | os.O_CREAT | os.O_EXCL)
print(*(f"/dev/shm{name}" for name in names), *tree(os.getppid())[1:], flush=True)
if WORDS:
    hoard = [mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE) for _ in range(32)]
time.sleep(100)
