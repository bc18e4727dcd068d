"""A model so small that the CPU computes all of it. It keeps a tensor from each pass."""

import torch

import peakgate

weights = torch.ones(128, 128, device="cuda", requires_grad=True)
kept = []
for step in range(60):
    loss = (weights * step).sin().sum()
    kept.append(weights.detach() + 1)  # FORWARD
    loss.backward()  # BACKWARD
    kept.append(weights.grad)
    weights.grad = None
    peakgate.step()
