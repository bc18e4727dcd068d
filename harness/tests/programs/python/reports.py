"""Three reports against Lightning, with their own sizes: reports.py NAME...

Lightning has lost these bugs, so each function does by hand what its loop did then.
"""

import sys

import torch

import peakgate


def cached_outputs() -> None:
    """Two sanity checks of a Linear(32, 2), whose losses are cached, and then deleted."""
    layer = torch.nn.Linear(32, 2).cuda()
    with torch.no_grad():
        outputs = [layer(torch.randn(1, 32).cuda()).square().mean() for _ in range(2)]
    # At the time of the report, cuBLAS took its workspace outside PyTorch's allocator.
    torch._C._cuda_clearCublasWorkspaces()
    with peakgate.phase("cached"):
        print("cached", torch.cuda.memory_allocated())
    with peakgate.phase("deleted"):
        del outputs
        print("deleted", torch.cuda.memory_allocated())


def logged_values() -> None:
    """Each step logs one scalar for the epoch's mean."""
    weights = torch.ones(32, device="cuda")
    for _ in range(3):
        logged = []
        with peakgate.epoch():
            for _ in range(40):
                with peakgate.step():
                    logged.append((weights * torch.randn(32).cuda()).mean())


def epoch_outputs() -> None:
    """Each step returns a prediction of 10240 by 24000, which is kept for the epoch's end."""
    layer = torch.nn.Linear(4, 24000).cuda()
    outputs = []
    for _ in range(200):
        with peakgate.step():
            outputs.append(layer(torch.randn(10240, 4).cuda()).detach())


for name in sys.argv[1:]:
    globals()[name]()
