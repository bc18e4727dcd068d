"""Lightning #5735: before 1.2.3, validation's outputs are kept through the next epoch."""

from __future__ import annotations

import torch
from common import Regression, fit


class Validated(Regression):
    def validation_step(self, batch: list[torch.Tensor], batch_idx: int) -> dict[str, torch.Tensor]:
        return {"logits": self.layer(batch[0])}


fit(Validated, steps=50, validation_steps=32)
