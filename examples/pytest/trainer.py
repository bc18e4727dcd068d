"""A small training loop. With BUG=1 in the environment it keeps every step's output."""

from __future__ import annotations

import os

import torch


class Trainer:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.model = torch.nn.Linear(64, 256)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.outputs: list[torch.Tensor] = []

    def step(self) -> None:
        output = self.model(torch.randn(32, 64))
        output.square().mean().backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        if os.environ.get("BUG") == "1":
            self.outputs.append(output.detach())


def train(steps: int) -> None:
    trainer = Trainer()
    for _ in range(steps):
        trainer.step()


if __name__ == "__main__":
    train(steps=60)
