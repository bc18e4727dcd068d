"""Healthy training loops. The marked one takes the faults of tests/programs/toy.cpp.

training.py marked [WHEN[@N]:ACTION[=SIZE]]... | another of LOOPS

Each also takes harmless changes: seed=N, steps=N, epochs=N, workers=N, log=1 and metrics=1.
"""

from __future__ import annotations

import logging
import mmap
import random
import sys
import tempfile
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
lengths = random.Random(SEED)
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


def loader(batches: int, workers: int = 0, labels: int = 0) -> DataLoader[Any]:
    """More steps draw more often from the same rows, as a larger dataset would be real growth."""
    rows = TensorDataset(torch.randn(30 * BATCH, WIDTH), *torch.zeros(labels, 30 * BATCH))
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


def plain(
    loss: Callable[[torch.Tensor], torch.Tensor] = loss_of, workers: int = 0, labels: int = 0
) -> None:
    optimizer = torch.optim.Adam(model.parameters())
    training, validation = loader(STEPS, workers, labels), loader(6)
    for _ in range(EPOCHS):
        for inputs, *_labels in training:
            optimizer.zero_grad()
            last_loss = loss(inputs)  # Its graph lives until the next step, as in most loops.
            last_loss.backward()
            optimizer.step()
        with torch.no_grad():
            print(sum(loss_of(inputs).item() for (inputs,) in validation))


def uneven_loss(inputs: torch.Tensor) -> torch.Tensor:
    return loss_of(inputs.repeat(lengths.randint(1, 30), 1))


def recurrent_loss(inputs: torch.Tensor) -> torch.Tensor:
    """The graph has as many nodes as the longest of eight sequences needs."""
    for _ in range(max(lengths.randint(1, 30) for _ in range(8))):
        inputs = model(inputs).tanh()
    return loss_of(inputs)


def littering_loss(inputs: torch.Tensor) -> torch.Tensor:
    """It leaves a cycle for the collector, as a closed figure does."""
    figure: list[object] = [bytearray(24 << 10)]
    figure.append(figure)
    return loss_of(inputs)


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


def transformers() -> None:
    from transformers import Trainer, TrainingArguments

    class Module(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, labels: torch.Tensor) -> dict[str, torch.Tensor]:
            return {"loss": loss_of(labels)}

    row = {"labels": torch.randn(WIDTH)}
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_train_epochs=EPOCHS,
            eval_strategy="epoch",
            save_strategy="epoch",
            seed=SEED,
            use_cpu=True,
            report_to=[],
        )
        training, validation = ([row] * steps * arguments.train_batch_size for steps in (STEPS, 6))
        Trainer(Module(), arguments, train_dataset=training, eval_dataset=validation).train()


LOOPS: dict[str, Callable[[], None]] = {
    "marked": marked,
    "plain": plain,
    "uneven": lambda: plain(uneven_loss),
    "recurrent": lambda: plain(recurrent_loss),
    "littering": lambda: plain(littering_loss),
    "workers": lambda: plain(workers=CHANGES.get("workers", 2)),
    "labels": lambda: plain(workers=CHANGES.get("workers", 2), labels=4),
    "lightning": lightning,
    "transformers": transformers,
}
LOOPS[sys.argv[1]]()
