"""Uses of made-up values. The result must name each line that is marked NAMED, and no other."""

import ctypes
import json
import logging
import math
import pickle
import statistics

import torch

scores = torch.randn(4096, 64, device="cuda")
labels = torch.randint(64, (4096,)).cuda()


def loss():
    return scores.square().mean()


def hits():
    return (scores.argmax(1) == labels).sum()


class Meter:
    def __init__(self):
        self.total, self.count = 0.0, 0

    def update(self, value, count):
        self.total += value * count
        self.count += count

    @property
    def average(self):
        return self.total / self.count if self.count else 0.0


def evaluate():
    correct, seen, losses = 0, 0, []
    for _ in range(2):
        correct += hits().item()
        seen += len(labels)
        losses.append(float(loss()))
    return {"accuracy": 100.0 * correct / seen, "loss": statistics.mean(losses), "seen": seen}


def only_logs():
    meter, value = Meter(), loss().item()
    meter.update(value, 8)
    print(f"{value:.3f} {loss():.3f} {meter.average} {math.exp(value)}", loss(), scores[0, :3])
    logging.info("loss %f, hits %d", loss(), hits())
    metrics = evaluate()
    if metrics["seen"] > 0 and value is not None and math.isfinite(value):
        print(json.dumps(metrics), max(metrics["accuracy"], 0), scores.argmax(1)[:4].tolist())
    assert type(pickle.loads(pickle.dumps(loss().item()))) is float
    torch.save({"scores": scores[:2].clone(), "hits": hits()}, "/dev/null")
    torch.nn.Linear(256, 256, device="cuda").cpu()


def only_checks():
    assert (scores < 0).all()
    assert not (scores > 0).any()
    if (scores.sum(1) != 1).any():
        raise ValueError("not a distribution")


class Stopper:
    best = math.inf

    def __call__(self, latest):
        if latest < self.best:  # NAMED
            self.best = latest


def note_loss(history):
    history["loss"].append(loss().item())


def branches():
    if loss() < 1:  # NAMED
        pass
    if loss().item() < 1:  # NAMED
        pass
    perplexity = math.exp(float(loss()))
    while perplexity < 0:  # NAMED
        pass
    stop = Stopper()
    stop(loss().item())
    optimizer = torch.optim.SGD([scores], 0.1)
    torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer).step(loss().item())  # NAMED
    history = {"loss": []}
    note_loss(history)
    if statistics.mean(history["loss"]) > 9:  # NAMED
        pass
    if torch.rand((), device="cuda") < 0.5:  # NAMED
        pass
    try:
        if loss() > 0:  # NAMED
            raise StopIteration
    except StopIteration:
        pass


def sizes():
    for _ in range(hits().item()):  # NAMED
        pass
    torch.zeros(hits(), device="cuda")  # NAMED
    scores[scores > 0]  # NAMED
    assert len(scores[:512][scores[:512] > 0]) == 512 * 64 // 2  # NAMED
    gaps = torch.randn(1024, 512).index_fill(1, torch.arange(400), math.nan).cuda()
    gaps[~gaps.isnan()]  # NAMED
    masked = scores[:4].clone().index_fill(1, torch.arange(8).cuda(), -math.inf)
    assert len(masked[masked.isinf()]) == 4 * 8  # NAMED
    experts = scores.argmax(1).bincount(minlength=64).tolist()
    assert len(scores.split(experts)[0]) == 4096 // 64  # NAMED
    longest = int(hits().cpu())
    scores[:longest]  # NAMED
    kept = (scores[:, 0] > 0).cpu()
    labels.cpu()[kept]  # NAMED
    torch.sparse_coo_tensor(scores.argmax(1)[None], labels, (64,)).coalesce()  # NAMED


def stale_values():
    """Each of these once held true values, which a card would have overwritten."""
    torch.ones(4, device="cuda").sum().item()
    if torch.empty(4, device="cuda").sum() == 4:  # NAMED
        pass
    flags = torch.zeros(4, device="cuda")
    flags[1:3] += loss()
    assert flags[0].item() == 0
    if flags[1]:  # NAMED
        pass

    counter, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        counter += 1
    assert counter.item() == 0
    graph.replay()
    if counter:  # NAMED
        pass

    # Arguments beyond the registers are on the stack, as a launcher's are.
    written = torch.zeros(4, device="cuda")
    ctypes.CDLL("libcuda.so.1").cuLaunchKernel(*[ctypes.c_void_p(written[2:].data_ptr())] * 11)
    if written[0]:  # NAMED
        pass


for part in (only_logs, only_checks, branches, sizes, stale_values):
    part()
