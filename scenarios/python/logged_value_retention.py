"""Lightning #4556: before 1.4.0, a value logged for the epoch is kept for every step."""

from __future__ import annotations

import torch
from common import IS_KEPT, Regression, fit


class Logging(Regression):
    def training_step(self, batch: list[torch.Tensor], batch_idx: int) -> torch.Tensor:
        loss = super().training_step(batch, batch_idx)
        self.log("train_loss", loss, on_step=False, on_epoch=True)
        return loss


class Keeping(Logging):
    def on_train_epoch_start(self) -> None:
        self.losses: list[torch.Tensor] = []

    def on_train_batch_end(self, outputs: dict[str, torch.Tensor], *unused: object) -> None:
        self.losses.append(outputs["loss"])


fit(Keeping if IS_KEPT else Logging, steps=50)
