"""Trains and validates through loader workers. The first argument is how they start."""

import torch
from small import WORDS, kept, model, sgd, train_on
from torch.utils.data import DataLoader, get_worker_info


class Rows(torch.utils.data.Dataset):
    def __init__(self, batches):
        self.rows = torch.randn(batches, 64, 16)
        self.table = torch.zeros(16 << 20, dtype=torch.uint8).share_memory_()
        self.cache = []

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        if "worker_leak" in WORDS and len(self) > 20 and get_worker_info().id == 1:
            self.cache.append(torch.ones(1 << 16, dtype=torch.uint8))  # CACHED
        if "worker_notes" in WORDS:
            self.cache.append(bytes(8 << 10))
        return self.rows[index] + self.table.max()


def loader(batches):
    return DataLoader(
        Rows(batches),
        batch_size=1,
        num_workers=2,
        multiprocessing_context=WORDS[0],
        persistent_workers="persistent" in WORDS,
    )


if __name__ == "__main__":
    optimizer, training, validation = sgd(), loader(60), loader(12)
    for _ in range(3):
        for inputs in training:
            train_on(inputs, optimizer)
            if "keep_batches" in WORDS:
                kept.append(inputs)
        with torch.no_grad():
            for inputs in validation:
                model(inputs)
