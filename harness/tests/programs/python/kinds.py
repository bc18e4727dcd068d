"""A small transformer-like job whose memory can be worked out by hand. Its arguments change it."""

import os
import sys
from contextlib import nullcontext

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

WORDS = set(sys.argv[1:])
WIDTH, LAYERS, CLASSES = 256, 4, 16384 if "vocabulary" in WORDS else 16
ROWS = 4096 if "large" in WORDS else 8 if "tiny" in WORDS else 2048
DEVICE = "cuda" if "cuda" in WORDS else "cpu"
if "tiny" in WORDS:
    WIDTH = 1024


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)
        self.register_buffer("scale", torch.ones(WIDTH))

    def forward(self, rows):
        wide = self.up(rows).sin()  # WIDE
        return self.down(wide) * self.scale


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.head = nn.Linear(WIDTH, CLASSES, bias=False)

    def forward(self, rows):
        for layer in self.layers:
            is_checkpointed = "checkpoint" in WORDS
            rows = checkpoint(layer, rows, use_reentrant=False) if is_checkpointed else layer(rows)
        return self.head(rows)


def main():
    torch.set_num_threads(1)
    model = Model().to(DEVICE)
    if "frozen" in WORDS:
        model.layers[:-1].requires_grad_(False)
    if WORDS & {"ddp", "fsdp"}:
        store = torch.distributed.FileStore(os.path.abspath("store"), 1)  # noqa: PTH100
        torch.distributed.init_process_group("nccl", store=store, rank=0, world_size=1)
    if "ddp" in WORDS:
        model = nn.parallel.DistributedDataParallel(model)
    if "fsdp" in WORDS:
        from torch.distributed.fsdp import fully_shard

        for part in (*model.layers, model):
            fully_shard(part)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.Adam(trained, foreach=True)
    if "compile" in WORDS:
        model = torch.compile(model, backend="aot_eager")
    for _ in range(3):
        for _ in range(2 if "accumulate" in WORDS else 1):
            rows = torch.ones(ROWS, WIDTH, device=DEVICE)
            targets = torch.zeros(ROWS, dtype=torch.long, device=DEVICE)
            with torch.autocast(DEVICE) if "autocast" in WORDS else nullcontext():
                loss = nn.functional.cross_entropy(model(rows), targets)
            loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    if "evaluate" in WORDS:
        for batch in torch.utils.data.DataLoader(torch.ones(8 * ROWS, WIDTH), 4 * ROWS):
            model(batch)
    if "gather" in WORDS:
        outputs = torch.empty(0, CLASSES)
        for batch in torch.utils.data.DataLoader(torch.ones(8 * ROWS, WIDTH), ROWS):
            with torch.no_grad():
                output = model(batch)
            outputs = torch.cat([outputs, output.repeat(128, 1)])


main()
