"""A loop that keeps what its arguments name: `files`, `batches` or `pages`."""

import mmap
import os
import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

MIB = 1 << 20
WORDS = set(sys.argv[1:])
Path("shards").mkdir(exist_ok=True)
Path("tokens.bin").write_bytes(b"x" * (128 * MIB))
with Path("tokens.bin").open("rb") as file:
    tokens = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

kept = []
model = torch.nn.Linear(8, 8)
workers, prefetch = (8, 8) if "eager" in WORDS else (1, 2)
loader = DataLoader([[torch.ones(8)] * 3] * 120, 2, num_workers=workers, prefetch_factor=prefetch)
for step, batch in enumerate(loader):  # BATCH
    model(batch[0]).sum().backward()
    if "batches" in WORDS:
        kept.append(batch[1])
    if "files" in WORDS:
        os.open(f"shards/{step}", os.O_CREAT | os.O_RDONLY)
    if "pages" in WORDS:
        sum(tokens[step * 2 * MIB : (step + 1) * 2 * MIB : 4096])
