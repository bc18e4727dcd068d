"""Short training programs, each for one way in which a card takes memory: programs.py NAME."""

from __future__ import annotations

import sys
from typing import Callable

import torch
from torch import Tensor, distributed, nn
from torch.nn import functional

STEPS = 4
PROGRAMS: dict[str, Callable[[], None]] = {}


def program(function: Callable[[], None]) -> Callable[[], None]:
    PROGRAMS[function.__name__] = function
    return function


def noise(*shape: int) -> Tensor:
    return torch.randn(*shape, device="cuda")


def train(
    model: nn.Module,
    outputs: Callable[[], Tensor],
    optimizer: torch.optim.Optimizer | None = None,
) -> None:
    optimizer = optimizer or torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    for _ in range(STEPS):
        optimizer.zero_grad()
        outputs().float().square().mean().backward()
        optimizer.step()


def perceptron(width: int = 1024) -> nn.Module:
    return nn.Sequential(
        nn.Linear(width, 4 * width), nn.GELU(), nn.Dropout(0.1), nn.Linear(4 * width, width)
    ).cuda()


def convolutional() -> nn.Module:
    layers: list[nn.Module] = []
    for before, after, kernel, stride, groups in [
        (3, 32, 7, 2, 1),
        (32, 64, 3, 1, 1),
        (64, 64, 3, 2, 64),
        (64, 128, 1, 1, 1),
    ]:
        convolution = nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.MaxPool2d(2), nn.ConvTranspose2d(128, 8, 4, 2)).cuda()


@program
def mlp() -> None:
    model = perceptron()
    train(model, lambda: model(noise(512, 1024)))  # cuBLAS takes its workspace here.


@program
def convolutions() -> None:
    model = convolutional()
    train(model, lambda: model(noise(32, 3, 128, 128)))


@program
def autocast() -> None:
    model = convolutional().to(memory_format=torch.channels_last)
    optimizer, scaler = torch.optim.Adam(model.parameters()), torch.amp.GradScaler(init_scale=16.0)
    for _ in range(STEPS):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16):
            images = noise(32, 3, 128, 128).to(memory_format=torch.channels_last)
            loss = model(images).float().square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()


@program
def lstm() -> None:
    model = nn.LSTM(256, 512, num_layers=2, dropout=0.1, bidirectional=True).cuda()
    train(model, lambda: model(noise(100, 32, 256))[0])


@program
def gru() -> None:
    model = nn.GRU(128, 256, batch_first=True).cuda()
    train(model, lambda: model(noise(64, 50, 128))[0])


@program
def attention() -> None:
    model = nn.TransformerEncoderLayer(512, 8, batch_first=True).cuda()

    def outputs() -> Tensor:
        with torch.autocast("cuda", torch.float16):
            halved = model(noise(8, 512, 512))
        return model(halved)

    train(model, outputs)


@program
def embeddings() -> None:
    """An embedding's backward pass and a sort take workspaces whose sizes depend on the card."""
    model = nn.ModuleList([nn.Embedding(8000, 256), nn.Linear(256, 8000)]).cuda()

    def outputs() -> Tensor:
        tokens = torch.randint(8000, (8192,), device="cuda")
        logits = model[1](model[0](tokens))
        return functional.cross_entropy(logits, tokens.sort().values, reduction="none").cumsum(0)

    train(model, outputs, torch.optim.AdamW(model.parameters()))


@program
def fused_optimizer() -> None:
    model = perceptron()
    train(model, lambda: model(noise(64, 1024)), torch.optim.AdamW(model.parameters(), fused=True))


@program
def graphs() -> None:
    model = torch.cuda.make_graphed_callables(perceptron(), (noise(512, 1024),))
    train(model, lambda: model(noise(512, 1024)))


@program
def ddp() -> None:
    """One rank, so that one card is enough."""
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    model = nn.parallel.DistributedDataParallel(perceptron(), device_ids=[0])
    train(model, lambda: model(noise(512, 1024)))
    distributed.destroy_process_group()


@program
def compiled() -> None:
    model = torch.compile(perceptron())
    train(model, lambda: model(noise(512, 1024)))


if __name__ == "__main__":
    torch.manual_seed(0)
    PROGRAMS[sys.argv[1]]()
    torch.cuda.synchronize()
