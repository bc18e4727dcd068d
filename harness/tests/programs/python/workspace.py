"""Leaks in the pool that it is given, on a stack that also made a workspace, as BLAS does."""

import sys

import peakgate

if sys.argv[1] == "cpu":
    import torch

    allocate = torch.UntypedStorage
else:
    allocate = bytes

workspace, kept = [], []
for step in range(40):
    with peakgate.step():
        block = allocate(16 << 10 if step else 8 << 20)
        (kept if step else workspace).append(block)
