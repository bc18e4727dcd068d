"""The Python work of the cost benchmark, which is driven as loop.cpp is.

    loop.py mlp WIDTH BATCH | resnet18 | distilgpt2   [profiled]

The weights are random, which changes no step's work.
"""

from __future__ import annotations

import os
import sys
import time
from typing import Callable

import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss


def model_and_loss(name: str, *sizes: int) -> tuple[nn.Module, Callable[[], torch.Tensor]]:
    if name == "resnet18":
        import timm

        resnet = timm.create_model("resnet18")
        labels = torch.randint(1000, (4,))
        return resnet, lambda: cross_entropy(resnet(torch.randn(4, 3, 64, 64)), labels)
    if name == "distilgpt2":
        from transformers import GPT2Config, GPT2LMHeadModel

        gpt = GPT2LMHeadModel(GPT2Config(n_layer=6))
        tokens = torch.randint(50_000, (1, 16))
        return gpt, lambda: gpt(tokens, labels=tokens).loss
    width, batch = sizes
    layers = [layer for _ in range(3) for layer in (nn.Linear(width, width), nn.ReLU())]
    mlp = nn.Sequential(*layers[:-1])

    def loss() -> torch.Tensor:
        values = torch.randn(batch, width)
        return mse_loss(mlp(values), values)

    return mlp, loss


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Or a step's time would depend on how far training has come.
    torch.manual_seed(0)
    model, loss = model_and_loss(sys.argv[1], *map(int, filter(str.isdigit, sys.argv[2:])))
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
    if "profiled" in sys.argv:
        torch.profiler.profile(profile_memory=True).start()
    print("loop", os.getpid(), flush=True)
    for line in sys.stdin:
        start = time.perf_counter()
        for _ in range(int(line)):
            optimizer.zero_grad()
            loss().backward()
            optimizer.step()
        print("loop", time.perf_counter() - start, flush=True)
    if "profiled" in sys.argv:
        os._exit(0)  # Stopping the profiler takes minutes, and is no part of the loop.


main()
