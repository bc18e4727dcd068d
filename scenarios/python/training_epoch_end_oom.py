"""Lightning #15514: `reported` defines training_epoch_end, so every step's outputs are kept."""

from __future__ import annotations

import torch
from common import IS_KEPT, IS_REPORTED, Regression, fit


class Predicting(Regression):
    def training_step(self, batch: list[torch.Tensor], batch_idx: int) -> dict[str, torch.Tensor]:
        prediction = self.layer(batch[0])
        return {"loss": prediction.square().mean(), "prediction": prediction.detach()}


class Reported(Predicting):
    def training_epoch_end(self, outputs: object) -> None:
        pass


class Fixed(Predicting):
    def on_train_epoch_end(self) -> None:
        pass


class Keeping(Predicting):
    def on_train_epoch_start(self) -> None:
        self.outputs: list[object] = []

    def on_train_batch_end(self, outputs: object, *unused: object) -> None:
        self.outputs.append(outputs)

    def on_train_epoch_end(self) -> None:
        self.outputs.clear()


fit(Keeping if IS_KEPT else Reported if IS_REPORTED else Fixed, steps=50)
