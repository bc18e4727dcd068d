"""A job with a batch size: batches.py LOOP BATCH [leak]. Its first validation is a million batches
away, and takes 8 MiB a row where training takes 1 MiB."""

import sys

import torch
from torch.utils.data import DataLoader, Dataset

loop, batch = sys.argv[1], int(sys.argv[2])
device = "cuda" if torch.cuda.is_available() else "cpu"
kept = []


class Rows(Dataset):
    def __init__(self, batches):
        self.count = batches * batch

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return {"rows": torch.ones(4)}


class Model(torch.nn.Linear):
    def forward(self, rows, return_loss=True):
        torch.empty(len(rows), (1 if self.training else 8) << 18, device=rows.device)
        if "leak" in sys.argv and self.training:
            kept.append(torch.empty(1 << 14, device=rows.device))
        return {"loss": super().forward(rows).sum()}


def loader(batches, **more):
    return DataLoader(Rows(batches), batch, **more)


model = Model(4, 4).to(device)
optimizer = torch.optim.Adam(model.parameters())


def train(rows):
    model(rows.to(device))["loss"].backward()
    optimizer.step()


if loop == "plain":
    while True:
        for rows in loader(10**6, num_workers=1):
            train(rows["rows"])
        model.eval()
        with torch.no_grad():
            for rows in loader(1):
                model(rows["rows"].to(device))
        model.train()
        torch.save(model.state_dict(), "last.pt")
elif loop == "next":
    batches = iter(loader(10**6))
    while True:
        train(next(batches)["rows"])
elif loop == "lightning":
    import lightning

    class Job(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = model

        def training_step(self, rows):
            return self.model(**rows)

        validation_step = training_step

        def configure_optimizers(self):
            return optimizer

    quiet = {"logger": False, "enable_progress_bar": False, "num_sanity_val_steps": 0}
    lightning.Trainer(max_epochs=9, **quiet).fit(Job(), loader(10**6), loader(2))
else:
    from transformers import Trainer, TrainingArguments

    sizes = {"per_device_train_batch_size": batch, "per_device_eval_batch_size": batch}
    settings = TrainingArguments("out", eval_strategy="epoch", report_to=[], **sizes)
    Trainer(model, settings, train_dataset=Rows(10**6), eval_dataset=Rows(2)).train()
