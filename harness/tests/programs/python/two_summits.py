"""A step with two peaks of nearly one height. With `keep`, a small pile makes the second higher."""

import sys

import torch

ROW = 1 << 18  # A MiB of floats.


def second_peak():
    torch.empty(80 * ROW - ROW // 2)


model = torch.nn.Linear(4, 4)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    kept = []
    for batch in torch.utils.data.DataLoader(torch.ones(10, 4)):
        torch.empty(80 * ROW)
        loss = model(batch).sum()
        if "keep" in sys.argv:
            kept.append(torch.empty(ROW))  # KEPT
        second_peak()
        loss.backward()
        optimizer.step()
