"""Trains, and prints a digest of every request that PyTorch's CUDA allocator got.

With `compare`, it does the same again in a child that has no probe, and so no values.
"""

import hashlib
import itertools
import os
import subprocess
import sys

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.cuda.memory._record_memory_history(context=None)
for width in (8, 256):  # Computed on the CPU, and made up.
    embed = nn.Embedding(50, width).cuda()
    layer = nn.TransformerEncoderLayer(width, 2, width, batch_first=True).cuda()
    parameters = [*embed.parameters(), *layer.parameters()]
    for options in ({"foreach": False}, {"foreach": True}, {"fused": True}):
        optimizer = torch.optim.AdamW(parameters, **options)
        for _ in range(2):  # The second time, gradients are added in place.
            with torch.autocast("cuda", torch.bfloat16):
                hidden = embed(torch.arange(48).view(4, 12).cuda())
                hidden = checkpoint(layer, hidden, use_reentrant=False) * 2 + 2**hidden
            hidden.sort().values.mean().backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()

trace = [(e["action"], e["size"]) for e in torch.cuda.memory._snapshot()["device_traces"][0]]
# Autocast empties its cache in an order that differs from run to run.
runs = itertools.groupby(trace, lambda event: event[0].startswith("free"))
events = [event for is_free, run in runs for event in (sorted(run) if is_free else run)]
has_values = torch.ones(3, device="cuda").sum().item() == 3
print("trace", has_values, len(events), hashlib.sha256(repr(events).encode()).hexdigest())
if sys.argv[1:] == ["compare"]:
    preloads = os.environ["LD_PRELOAD"].replace(":", " ").split()
    others = " ".join(library for library in preloads if "peakgate_probe" not in library)
    subprocess.run([sys.executable, __file__], env={**os.environ, "LD_PRELOAD": others}, check=True)
