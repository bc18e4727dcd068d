"""Takes some batches from a worker that leaks and has no end. With `close`, it shuts it down."""

from __future__ import annotations

from collections.abc import Iterator

import torch
from small import WORDS, batch, sgd, train_on


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self) -> Iterator[torch.Tensor]:
        self.seen = []
        while True:
            self.seen.append(bytes(256 << 10))
            yield batch()


optimizer = sgd()
batches = iter(torch.utils.data.DataLoader(Stream(), num_workers=1, multiprocessing_context="fork"))
for _ in range(40):
    train_on(next(batches), optimizer)
if "close" in WORDS:
    del batches
