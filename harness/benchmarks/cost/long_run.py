"""The Python work of growth.py.

long_run.py steps EPOCHS STEPS | sites COUNT [leak]
"""

from __future__ import annotations

import runpy
import sys
from pathlib import Path

import peakgate

MIB = 1 << 20


def many_steps(epochs: int, steps: int) -> None:
    import torch

    kept = [torch.empty(MIB, dtype=torch.uint8)]
    for _ in range(epochs):
        with peakgate.epoch():
            for _ in range(steps):
                with peakgate.step():
                    kept.append(torch.empty(1))
                    torch.empty(MIB, dtype=torch.uint8)


def many_sites(count: int, leaks: bool) -> None:
    """Each line of a generated file keeps a block in each epoch."""
    steps = 10
    lines = ["    kept.append(bytearray(4096))"] * (count // steps)
    functions = ["\n".join([f"def step{number}(kept):", *lines]) for number in range(steps)]
    Path("generated.py").write_text("\n".join(functions))
    generated = runpy.run_path("generated.py")
    kept: list[bytearray] = []
    for _ in range(4):
        with peakgate.epoch():
            for number in range(steps):
                with peakgate.step():
                    generated[f"step{number}"](kept if leaks else [])


if sys.argv[1] == "steps":
    many_steps(int(sys.argv[2]), int(sys.argv[3]))
else:
    many_sites(int(sys.argv[2]), "leak" in sys.argv)
