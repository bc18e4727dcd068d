"""Prints all by which it could tell that it is measured."""

import gc
import pickle
import sys
import traceback
import warnings
import weakref

import torch
from small import batch, loader, model, train_on

print("sitecustomize:", getattr(sys, "was_customized", False), "input:", input())
print("path:", sys.path)


class Broken(torch.utils.data.Dataset):
    def __len__(self):
        return 1

    def __getitem__(self, index):
        raise KeyError(index)


class Noisy(torch.optim.SGD):
    def step(self, closure=None):
        warnings.warn("who called?", stacklevel=3)
        return super().step(closure)


optimizer = Noisy(model.parameters(), lr=0.1)
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)
batches = iter(loader(8, shuffle=True))
for (inputs,) in batches:
    output = train_on(inputs, optimizer)
    schedule.step()
print(output.sum().item().hex(), torch.rand(1).item())
train_on(batch(), pickle.loads(pickle.dumps(torch.optim.SGD(model.parameters()))))

for fail in (
    lambda: next(iter(torch.utils.data.DataLoader(Broken()))),
    lambda: torch.optim.SGD(model.parameters()).step(1),
):
    try:
        fail()
    except Exception:
        traceback.print_exc()

watched = [weakref.ref(thing) for thing in (optimizer, batches, inputs, output)]
del optimizer, schedule, batches, inputs, output
gc.collect()
print("freed:", [thing() is None for thing in watched])
print("modules:", sorted(sys.modules))
