"""Healthy training loops. The marked one takes the faults of tests/programs/toy.cpp.

training.py marked [WHEN[@N]:ACTION[=SIZE]]... | plain | uneven | workers | lightning

Each also takes harmless changes: seed=N, steps=N, epochs=N, workers=N, log=1 and metrics=1.
"""

from __future__ import annotations

import logging
import mmap
import random
import sys
import time
from collections import Counter
from typing import Any, Callable

import torch
from torch import nn
from torch.utils.data import DataLoader, RandomSampler, TensorDataset

import peakgate

CHANGES = {w.split("=")[0]: int(w.split("=")[1]) for w in sys.argv[2:] if ":" not in w}
EPOCHS, STEPS, SEED = CHANGES.get("epochs", 4), CHANGES.get("steps", 30), CHANGES.get("seed", 0)
BATCH, WIDTH = 32, 128
BLOCKS: dict[str, Callable[[int], object]] = {
    "tensor": lambda size: torch.empty(size, dtype=torch.uint8),
    "heap": lambda size: bytes(max(2, size - sys.getsizeof(b""))),
    "pages": lambda size: mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE),
}

torch.set_num_threads(1)
torch.manual_seed(SEED)
model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
kept: list[object] = []
reached: Counter[str] = Counter()
metrics: list[dict[str, float]] = []


def loss_of(inputs: torch.Tensor) -> torch.Tensor:
    loss = nn.functional.mse_loss(model(inputs), inputs)
    if "log" in CHANGES:
        logging.warning("%d rows had a loss of %.4f", len(inputs), loss.item())
    if "metrics" in CHANGES:
        metrics.append({"number": len(metrics), "loss": loss.item(), "time": time.time()})
    return loss


def loader(batches: int, workers: int = 0) -> DataLoader[Any]:
    """More steps draw more often from the same rows, as a larger dataset would be real growth."""
    rows = TensorDataset(torch.randn(30 * BATCH, WIDTH))
    order = RandomSampler(rows, num_samples=batches * BATCH)
    return DataLoader(rows, BATCH, sampler=order, num_workers=workers)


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
    training, validation, lengths = loader(STEPS, workers), loader(6), random.Random(SEED)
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
    "workers": lambda: plain(workers=CHANGES.get("workers", 2)),
    "lightning": lightning,
}
LOOPS[sys.argv[1]]()
