"""A small model and its data, for the other programs here. Their arguments are in WORDS."""

import sys

import torch
from torch.utils.data import DataLoader, TensorDataset

WORDS = sys.argv[1:]
torch.set_num_threads(1)
torch.manual_seed(0)

model = torch.nn.Sequential(torch.nn.Linear(16, 256), torch.nn.ReLU(), torch.nn.Linear(256, 256))
kept = []


def batch():
    return torch.randn(64, 16)  # Its output is 64 KiB.


def loader(batches, **options):
    return DataLoader(TensorDataset(torch.randn(batches * 64, 16)), batch_size=64, **options)


def sgd():
    return torch.optim.SGD(model.parameters(), lr=0.01)


def train_on(inputs, *optimizers):
    output = model(inputs)  # OUTPUT
    output.square().mean().backward()
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()
    if "leak" in WORDS:
        kept.append(output.detach())
    return output
