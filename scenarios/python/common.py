"""What the five Lightning scripts share. It runs on Lightning 1.1 to 2.6."""

from __future__ import annotations

import inspect
import logging
import sys
import warnings
from typing import Any

import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader, TensorDataset

BATCH = 256
OUTPUTS = 1024  # A batch of them is 1 MiB.
IS_REPORTED = "reported" in sys.argv[1:]
# Lightning 2 keeps no outputs. A script that wants them keeps them itself, and has the bug again.
IS_KEPT = "kept" in sys.argv[1:]


class Regression(pl.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(32, OUTPUTS)

    def training_step(self, batch: list[torch.Tensor], batch_idx: int) -> Any:
        return self.layer(batch[0]).square().mean()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.01)


def loader(batches: int) -> DataLoader:
    return DataLoader(TensorDataset(torch.randn(batches * BATCH, 32)), batch_size=BATCH)


def fit(model: type[Regression], steps: int, validation_steps: int = 0, **options: Any) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    if "gpu" in sys.argv[1:]:
        options.update(accelerator="gpu", devices=1)
    accepted = inspect.signature(pl.Trainer.__init__).parameters
    if "enable_progress_bar" in accepted:
        options.update(
            enable_progress_bar=False, enable_checkpointing=False, enable_model_summary=False
        )
    else:
        options.update(progress_bar_refresh_rate=0, checkpoint_callback=False, weights_summary=None)
    trainer = pl.Trainer(max_epochs=4, logger=False, num_sanity_val_steps=0, **options)
    trainer.fit(model(), loader(steps), loader(validation_steps) if validation_steps else None)
