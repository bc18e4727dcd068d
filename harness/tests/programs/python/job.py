"""A job with a loader's workers, a helper process and an export. Its arguments change it.

job.py [NAME=NUMBER]... [PLACE:FAULT]...

A fault, which is one of FAULTS, happens each time that its place is reached, or only the Nth time
with PLACE@N.
"""

import collections
import gc
import multiprocessing
import sys

import torch
from torch.utils.data import DataLoader, Dataset

MIB = 1 << 20
SETTINGS = {"epochs": 3, "rows": 160, "batch": 8, "workers": 0, "helper": 0, "seed": 0, "adam": 0}
SETTINGS |= {w.split("=")[0]: int(w.split("=")[1]) for w in sys.argv[1:] if "=" in w}
RULES = [word.split(":") for word in sys.argv[1:] if ":" in word]
reached = collections.Counter()
kept = []


class Figure:
    """Its parts refer to it, so only the collector frees it."""

    def __init__(self):
        self.pixels = bytearray(24 << 10)  # pixels
        self.parts = [[self] for _ in range(4)]


def drop_state():
    kept.append(dict(optimizer.state))
    optimizer.state.clear()


def make_start_up_garbage():
    gc.collect()
    kept.extend(Figure() for _ in range(40))


def collect_start_up_garbage():
    kept[:] = [item for item in kept if not isinstance(item, Figure)]
    gc.collect()


FAULTS = {
    "keep": lambda: kept.append(b"x" * (64 * MIB)),  # keep
    "flash": lambda: b"x" * (64 * MIB),  # flash
    "block": lambda: kept.append(bytes(2 * MIB)),  # block
    "slab": lambda: kept.append(bytes(300_000)),  # slab
    "note": lambda: kept.append(bytes(600)),  # note
    "page": lambda: kept.append(bytes(2048)),  # page
    "scalar": lambda: kept.append(torch.zeros(())),
    "tensor": lambda: kept.append(torch.zeros(256)),  # tensor
    "clear": kept.clear,
    "drop_figure": Figure,
    "keep_figure": lambda: kept.append(Figure()),
    "drop_state": drop_state,
    "garbage": make_start_up_garbage,
    "collect": collect_start_up_garbage,
    "import": lambda: __import__("table"),
}


def reach(place):
    for where, fault in RULES:
        if where in (place, f"{place}@{reached[place]}"):
            FAULTS[fault]()
    reached[place] += 1


class Rows(Dataset):
    def __len__(self):
        return SETTINGS["rows"]

    def __getitem__(self, index):
        reach("row")
        return [torch.full((64,), index / 100) for _ in range(4)]


def serve(connection):
    while connection.recv():
        reach("helper")
        connection.send(True)


reach("setup")
torch.set_num_threads(1)
torch.manual_seed(SETTINGS["seed"])
if SETTINGS["helper"]:
    requests, other_end = multiprocessing.Pipe()
    helper = multiprocessing.get_context("fork").Process(target=serve, args=[other_end])
    helper.start()
model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Tanh(), torch.nn.Linear(64, 64))
optimizer = (torch.optim.Adam if SETTINGS["adam"] else torch.optim.SGD)(model.parameters(), 0.01)
loader = DataLoader(Rows(), SETTINGS["batch"], shuffle=True, num_workers=SETTINGS["workers"])
with torch.no_grad():
    for batch in DataLoader(torch.ones(32, 64), 8):
        reach("trial")
        model(batch)
for _ in range(SETTINGS["epochs"]):
    for batch, *_others in loader:
        reach("step")
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        reach("stepped")
        if SETTINGS["helper"]:
            requests.send(True)
            requests.recv()
    reach("epoch")
if SETTINGS["helper"]:
    requests.send(False)
    helper.join()
reach("export")
