"""Lightning #5735: before 1.2.3, validation's outputs are kept through the next epoch."""

from __future__ import annotations

import torch
from common import IS_KEPT, Regression, fit


class Validated(Regression):
    def validation_step(self, batch: list[torch.Tensor], batch_idx: int) -> dict[str, torch.Tensor]:
        return {"logits": self.layer(batch[0])}


class Keeping(Validated):
    def on_validation_epoch_start(self) -> None:
        self.outputs: list[object] = []

    def on_validation_batch_end(self, outputs: object, *unused: object) -> None:
        self.outputs.append(outputs)


fit(Keeping if IS_KEPT else Validated, steps=50, validation_steps=32)
