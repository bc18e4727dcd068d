"""ResNet-18 under Lightning with two workers, on random images. Words: `bug`, `compile`."""

from __future__ import annotations

import sys
import tempfile

import lightning
import timm
import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, Dataset

torch.set_num_threads(1)
torch.manual_seed(0)


class Images(Dataset):
    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return torch.randn(3, 64, 64), index % 1000


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True)
        self.network = torch.compile(network) if "compile" in sys.argv else network
        self.predictions: list[torch.Tensor] = []

    def training_step(self, batch: list[torch.Tensor], index: int) -> torch.Tensor:
        loss = cross_entropy(self.network(batch[0]), batch[1])
        self.log("loss", loss, on_epoch=True, prog_bar=True)
        return loss

    def validation_step(self, batch: list[torch.Tensor], index: int) -> None:
        self.predictions.append(self.network(batch[0]))

    def on_validation_epoch_end(self) -> None:
        self.log("confidence", torch.cat(self.predictions).softmax(1).amax(1).mean())
        if "bug" not in sys.argv:
            self.predictions.clear()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), lr=1e-4)


with tempfile.TemporaryDirectory() as folder:
    loaders = [DataLoader(Images(count), batch_size=4, num_workers=2) for count in (64, 40)]
    lightning.Trainer(max_epochs=3, default_root_dir=folder).fit(Classifier(), *loaders)
