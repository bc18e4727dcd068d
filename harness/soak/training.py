"""Healthy training loops. The marked one takes the faults of tests/programs/toy.cpp.

training.py marked [WHEN[@N]:ACTION[=SIZE]]... | plain | uneven | workers | lightning
"""

from __future__ import annotations

import mmap
import random
import sys
from collections import Counter
from typing import Any, Callable

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import peakgate

EPOCHS, STEPS, BATCH, WIDTH = 4, 30, 32, 128
BLOCKS: dict[str, Callable[[int], object]] = {
    "tensor": lambda size: torch.empty(size, dtype=torch.uint8),
    "heap": lambda size: bytes(max(2, size - sys.getsizeof(b""))),
    "pages": lambda size: mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE),
}

torch.set_num_threads(1)
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
kept: list[object] = []
reached: Counter[str] = Counter()


def loss_of(inputs: torch.Tensor) -> torch.Tensor:
    return nn.functional.mse_loss(model(inputs), inputs)


def loader(batches: int, workers: int = 0) -> DataLoader[Any]:
    rows = TensorDataset(torch.randn(batches * BATCH, WIDTH))
    return DataLoader(rows, BATCH, shuffle=batches == STEPS, num_workers=workers)


def reach(when: str) -> None:
    for rule in sys.argv[2:]:
        moment, _, action = rule.partition(":")
        if moment not in (when, f"{when}@{reached[when]}"):
            continue
        if action == "release":
            kept.clear()
            continue
        verb, kind, size = action.replace("=", "_").split("_")
        (kept if verb == "keep" else []).append(BLOCKS[kind](int(size)))
    reached[when] += 1


def marked() -> None:
    for _ in range(EPOCHS):
        with peakgate.epoch():
            with peakgate.phase("train"):
                for _ in range(STEPS):
                    with peakgate.step():
                        loss_of(torch.randn(BATCH, WIDTH)).backward()
                        for parameter in model.parameters():
                            parameter.data.add_(parameter.grad, alpha=-0.01)
                        model.zero_grad()
                        reach("step")
            with peakgate.phase("epoch_end"):
                reach("epoch_end")


def plain(workers: int = 0, is_uneven: bool = False) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    training, validation, lengths = loader(STEPS, workers), loader(6), random.Random(0)
    for _ in range(EPOCHS):
        for (inputs,) in training:
            optimizer.zero_grad()
            loss_of(inputs.repeat(lengths.randint(1, 30) if is_uneven else 1, 1)).backward()
            optimizer.step()
        with torch.no_grad():
            print(sum(loss_of(inputs).item() for (inputs,) in validation))


def lightning() -> None:
    from pytorch_lightning import LightningModule, Trainer

    class Module(LightningModule):
        def training_step(self, batch: list[torch.Tensor], _index: int) -> torch.Tensor:
            loss = loss_of(batch[0])
            self.log("loss", loss, on_epoch=True)
            return loss

        def validation_step(self, batch: list[torch.Tensor], _index: int) -> None:
            self.log("validation loss", loss_of(batch[0]))

        def configure_optimizers(self) -> torch.optim.Optimizer:
            return torch.optim.Adam(model.parameters())

    trainer = Trainer(
        accelerator="cpu", max_epochs=EPOCHS, logger=False, enable_checkpointing=False
    )
    trainer.fit(Module(), loader(STEPS), loader(6))


LOOPS: dict[str, Callable[[], None]] = {
    "marked": marked,
    "plain": plain,
    "uneven": lambda: plain(is_uneven=True),
    "workers": lambda: plain(workers=2),
    "lightning": lightning,
}
LOOPS[sys.argv[1]]()
