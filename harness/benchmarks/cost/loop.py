"""The Python work of the cost benchmark, which is driven as loop.cpp is.

    loop.py mlp WIDTH BATCH | resnet18 | distilgpt2 | resnet50 BATCH | gpt2 BATCH LENGTH
            [cuda] [profiled] [recorded]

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
    if name.startswith("resnet"):
        import timm

        batch, side = (sizes[0], 224) if sizes else (4, 64)
        resnet = timm.create_model(name)
        labels = torch.randint(1000, (batch,))
        device = labels.device
        return resnet, lambda: cross_entropy(
            resnet(torch.randn(batch, 3, side, side, device=device)), labels
        )
    if name.endswith("gpt2"):
        from transformers import GPT2Config, GPT2LMHeadModel

        gpt = GPT2LMHeadModel(GPT2Config(n_layer=12 if sizes else 6))
        tokens = torch.randint(50_000, sizes or (1, 16))
        return gpt, lambda: gpt(tokens, labels=tokens).loss
    width, batch = sizes
    layers = [layer for _ in range(3) for layer in (nn.Linear(width, width), nn.ReLU())]
    mlp = nn.Sequential(*layers[:-1])

    place = mlp[0].weight.device

    def loss() -> torch.Tensor:
        values = torch.randn(batch, width, device=place)
        return mse_loss(mlp(values), values)

    return mlp, loss


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Or a step's time would depend on how far training has come.
    torch.manual_seed(0)
    is_on_gpu = "cuda" in sys.argv
    if "recorded" in sys.argv:
        torch.cuda.memory._record_memory_history(max_entries=100_000)
    with torch.device("cuda" if is_on_gpu else "cpu"):
        model, loss = model_and_loss(sys.argv[1], *map(int, filter(str.isdigit, sys.argv[2:])))
    if is_on_gpu:
        loss = torch.autocast("cuda", torch.bfloat16)(loss)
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
            if is_on_gpu:
                torch.cuda.synchronize()
        print("loop", time.perf_counter() - start, flush=True)
    if "profiled" in sys.argv:
        os._exit(0)  # Stopping the profiler takes minutes, and is no part of the loop.


main()
