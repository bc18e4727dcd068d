"""The small model under Lightning or Hugging Face's Trainer. The first argument names a package."""

import importlib
import tempfile

import torch
from small import WORDS, kept, loader, model


def under_lightning(lightning, folder):
    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = model
            self.automatic_optimization = "manual" not in WORDS

        def training_step(self, batch, index):
            loss = self.model(batch[0]).square().mean()
            self.log("loss", loss, on_epoch=True)
            if not self.automatic_optimization:
                self.manual_backward(loss)
                for optimizer in self.optimizers():
                    optimizer.step()
                    optimizer.zero_grad()
            return loss

        def validation_step(self, batch, index):
            output = self.model(batch[0])
            if "leak" in WORDS:
                kept.append(output)

        def test_step(self, batch, index):
            self.model(batch[0])

        def configure_optimizers(self):
            count = 1 if self.automatic_optimization else 2
            return [torch.optim.SGD(self.parameters(), lr=0.01) for _ in range(count)]

    options = {"val_check_interval": 0.5} if "manual" in WORDS else {"accumulate_grad_batches": 2}
    trainer = lightning.Trainer(max_epochs=3, default_root_dir=folder, **options)
    trainer.fit(Module(), loader(40), loader(10))
    trainer.test(Module(), loader(4))


def under_trainer(transformers, folder):
    class Wrapped(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, inputs, labels):
            output = self.model(inputs)
            if "leak" in WORDS and self.training:
                kept.append(output.detach())
            return {"loss": output.square().mean()}

    def rows(batches):
        return [{"inputs": torch.randn(16), "labels": 0} for _ in range(batches * 8)]

    arguments = transformers.TrainingArguments(
        folder, gradient_accumulation_steps=2, eval_strategy="epoch", report_to=[]
    )
    transformers.Trainer(
        Wrapped(), arguments, train_dataset=rows(40), eval_dataset=rows(10)
    ).train()


with tempfile.TemporaryDirectory() as folder:
    train = under_trainer if WORDS[0] == "transformers" else under_lightning
    train(importlib.import_module(WORDS[0]), folder)
