"""DistilGPT-2 under Hugging Face's Trainer, on random tokens. Words: `bug`, `compile`."""

from __future__ import annotations

import sys
import tempfile
from typing import Any

import torch
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

torch.set_num_threads(1)
torch.manual_seed(0)
kept: list[torch.Tensor] = []


class Tuner(Trainer):
    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **_: Any) -> Any:
        outputs = model(**inputs)
        if "bug" in sys.argv and model.training:
            kept.append(outputs.logits.detach()[0, -1, :5])  # A view, which pins all the logits.
        return (outputs.loss, outputs) if return_outputs else outputs.loss


def samples(count: int) -> list[dict[str, torch.Tensor]]:
    return [{"input_ids": row, "labels": row} for row in torch.randint(50_000, (count, 8))]


model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
with tempfile.TemporaryDirectory() as folder:
    arguments = TrainingArguments(
        folder,
        num_train_epochs=3,
        per_device_train_batch_size=1,
        per_device_eval_batch_size=1,
        eval_strategy="epoch",
        save_strategy="no",
        logging_steps=5,
        report_to=[],
        torch_compile="compile" in sys.argv,
    )
    Tuner(model, arguments, train_dataset=samples(8), eval_dataset=samples(6)).train()
