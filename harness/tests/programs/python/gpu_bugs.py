"""A healthy CUDA job, or with an argument, one that has that bug."""

import sys

import torch
from torch.utils.data import DataLoader

BUG = sys.argv[1] if sys.argv[1:] else ""
MIB = 1 << 20
EPOCHS, STEPS = 3, 12

network = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.Tanh(), torch.nn.Linear(512, 8))
network.to("cuda")
history, graphs, hoard = [], [], []
side_stream = torch.cuda.Stream()


def replay_a_graph() -> None:
    if BUG == "graphs" or not graphs:
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            torch.zeros(3 * MIB, device="cuda").add(1)  # GRAPHS
    graphs[-1].replay()


def predict_aside(inputs: torch.Tensor) -> None:
    stream = torch.cuda.Stream() if BUG == "streams" else side_stream
    stream.wait_stream(torch.cuda.current_stream())
    with torch.no_grad(), torch.cuda.stream(stream):
        network(inputs)
    stream.synchronize()


def use_scratch(done: int) -> None:
    """Each larger block needs a new segment. No block is larger than the healthy job's."""
    left = EPOCHS * STEPS - done if BUG == "fragments" else 0
    torch.empty((100 - 2 * left) * MIB, dtype=torch.uint8, device="cuda")  # FRAGMENTS


for epoch in range(EPOCHS):
    for step, batch in enumerate(DataLoader(torch.rand(STEPS * 16, 256), batch_size=16)):
        inputs = batch.to("cuda")
        network.zero_grad()
        loss = network(inputs).abs().mean()  # LOSS
        loss.backward()
        for parameter in network.parameters():  # By hand, since torch.optim is slow to import.
            parameter.data.sub_(parameter.grad, alpha=0.1)
        history.append(loss.detach() if BUG == "losses" else float(loss.detach()))
        replay_a_graph()
        predict_aside(inputs)
        use_scratch(epoch * STEPS + step)
        if BUG == "hoard":
            hoard.append(torch.empty(4096 * MIB, dtype=torch.uint8, device="cuda"))
