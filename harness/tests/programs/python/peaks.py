"""Has a higher peak with `deep`, of saved tensors, or with `spike`, on a thread of its own."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import torch
from small import WORDS, loader, model, sgd


def gather() -> None:
    pieces = []
    for _ in range(16):
        piece = torch.ones(1 << 16)
        pieces.append(piece)


def train() -> None:
    optimizer = sgd()
    for step, (inputs,) in enumerate(loader(12)):
        hidden = model(inputs)
        for _ in range(20 if "deep" in WORDS else 1):
            hidden = hidden.tanh()
        hidden.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        if "spike" in WORDS and step == 6:
            gather()


if "spike" in WORDS:
    with ThreadPoolExecutor(1) as pool:
        pool.submit(train).result()
else:
    train()
