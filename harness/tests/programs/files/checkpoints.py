"""Trains on a GPU, saves over the checkpoints that are there, and loads what it saved."""

from pathlib import Path

import lightning
import safetensors.torch
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader


class Model(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def training_step(self, batch: torch.Tensor) -> torch.Tensor:
        return self.layer(batch).sum()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.1)


model = Model()
saver = ModelCheckpoint("lightning", "{epoch}", save_last=True, enable_version_counter=False)
trainer = lightning.Trainer(
    accelerator="gpu", max_epochs=3, callbacks=[saver], enable_progress_bar=False
)
trainer.fit(model, DataLoader(torch.ones(32, 8), batch_size=4, num_workers=1))
assert sorted(path.name for path in Path("lightning").iterdir()) == ["epoch=2.ckpt", "last.ckpt"]
assert torch.load("lightning/last.ckpt", weights_only=False)["epoch"] == 2

weights = model.cuda().state_dict()
for name in ("model", "new"):
    torch.save(weights, f"{name}.pt")
    assert torch.load(f"{name}.pt").keys() == weights.keys()
    safetensors.torch.save_file(weights, Path(f"{name}.safetensors").absolute())
    assert safetensors.torch.load_file(f"{name}.safetensors").keys() == weights.keys()
