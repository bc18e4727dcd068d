"""Data-parallel training with gloo, under torchrun, or with `spawn` through its own launcher."""

import tempfile
import time

import small
import torch
from small import WORDS, kept, loader, train_on


def train():
    small.model = torch.nn.parallel.DistributedDataParallel(small.model)
    time.sleep(0.5)  # For gloo's thread to free the broadcast, as these tests allow no second run.
    optimizer = small.sgd()
    for _ in range(3):
        for (inputs,) in loader(20):
            output = train_on(inputs, optimizer)
            if f"leak_in_{torch.distributed.get_rank()}" in WORDS:
                kept.append(output.detach())
    torch.distributed.destroy_process_group()


def spawned(rank, store):
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    train()


if __name__ == "__main__" and "spawn" in WORDS:
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(spawned, (f"{folder}/store",), nprocs=2)
elif __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    train()
