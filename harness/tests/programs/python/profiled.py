"""Prints the peak of host tensors as PyTorch's profiler has it."""

import json
import tempfile

import torch

with torch.profiler.profile(profile_memory=True) as profile:
    from small import batch, model, train_on

    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(5):
        train_on(batch(), optimizer)
with tempfile.NamedTemporaryFile("r") as trace:
    profile.export_chrome_trace(trace.name)
    with open(trace.name) as file:  # noqa: PTH123
        events = json.load(file)["traceEvents"]
print("peak:", max(e["args"]["Total Allocated"] for e in events if e.get("name") == "[memory]"))
