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


class Descent(torch.optim.Optimizer):
    """PyTorch's own optimizers import its compiler, which would double each test's time."""

    def add_param_group(self, group):
        self.param_groups.append(group)

    def step(self):
        for parameter in self.param_groups[0]["params"]:
            parameter.data.add_(parameter.grad, alpha=-0.01)

    def zero_grad(self):
        model.zero_grad()


def sgd():
    return Descent(model.parameters(), {})


def train_on(inputs, *optimizers):
    output = model(inputs)  # OUTPUT
    output.square().mean().backward()
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()
    if "leak" in WORDS:
        kept.append(output.detach())
    return output
