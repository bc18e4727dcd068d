"""Loops whose steps are easy to miscount. The first argument names one."""

import os
import sys
import types

import torch
from small import WORDS, Descent, batch, kept, loader, model, sgd, train_on


def sharded():
    """One optimizer, stepped on one group after another."""
    optimizer = Descent([{"params": layer.parameters()} for layer in model[::2]], {})
    groups = [{"params": list(group["params"])} for group in optimizer.param_groups]
    for _ in range(30):
        train_on(batch())
        for group in groups:
            optimizer.param_groups = [group]
            optimizer.step()


def one_gradient():
    """As an optimizer's benchmark does."""
    optimizer = sgd()
    train_on(batch())
    for _ in range(30):
        optimizer.step()


def relay():
    """Each optimizer is followed by a new one, and all are kept."""
    for _ in range(5):
        kept.append(sgd())
        for _ in range(6):
            train_on(batch(), kept[-1])


def checkpointing():
    from torch.distributed.checkpoint.state_dict import get_state_dict

    optimizer = torch.optim.SGD(model.parameters())  # With no state, each call takes a step.
    get_state_dict(model, optimizer)
    for _ in range(3):
        for (inputs,) in loader(10):
            train_on(inputs, optimizer)
        get_state_dict(model, optimizer)


def by_hand():
    """With the compiler imported, and a checkpoint that calls backward again."""
    import torch._dynamo
    from torch.utils.checkpoint import checkpoint

    for _ in range(2):
        for (inputs,) in loader(10):
            checkpoint(model, inputs.requires_grad_(), use_reentrant=True).sum().backward()
        for (inputs,) in loader(5):
            torch.autograd.grad(model(inputs.requires_grad_()).sum(), inputs)


@torch.no_grad()
def tenants():
    """A new model for each job. With `keep`, the old ones stay alive."""
    for _ in range(8):
        served = torch.nn.Linear(16, 16)
        for _ in range(5):
            torch.nn.Softmax(1)(served(batch()))
        if "keep" in WORDS:
            kept.append(served)


@torch.no_grad()
def throwaways():
    """Modules that live for one call, and so share an address."""
    for _ in range(30):
        scores = torch.nn.Softmax(1)(model(batch()))
        torch.nn.MSELoss()(scores, scores)


def new_graph():
    """PyTorch's own Python class, over a base that does nothing in place of CUDA's."""
    base = torch.cuda.CUDAGraph.__base__
    base.__new__ = lambda cls, *_: object.__new__(cls)
    for name in ["__init__", "capture_begin", "capture_end", "capture_end_pre", "capture_end_post"]:
        setattr(base, name, lambda *_, **__: None)
    base.instantiate = base.replay = base.reset = base.__init__
    base._has_graph_exec = True
    return torch.cuda.CUDAGraph()


def captured(work):
    graph = new_graph()
    graph.capture_begin()
    work()
    graph.capture_end()
    return graph


def replaying():
    """After two steps to warm up. With `by_hand`, there is no optimizer."""
    optimizers = [] if "by_hand" in WORDS else [sgd()]
    for (inputs,) in loader(2):
        train_on(inputs, *optimizers)
    training = captured(lambda: train_on(inputs, *optimizers))
    scoring = captured(lambda: model(inputs))
    for _ in range(2):
        for _ in loader(10):
            training.replay()
        for _ in loader(5):
            scoring.replay()


def serving_a_graph():
    graph = captured(lambda: model(batch()))
    for _ in range(30):
        graph.replay()


def deepspeed():
    """Two groups of parameters, and two batches to a step. The second argument is ZeRO's stage."""
    os.environ.update(DS_ACCELERATOR="cpu", RANK="0", LOCAL_RANK="0", WORLD_SIZE="1")
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    import deepspeed

    # It would compile an operator for talking to other ranks, of which there are none.
    sys.modules["deepspeed.comm.torch"].build_shm_op = lambda: None
    groups = [{"params": list(layer.parameters())} for layer in model[::2]]
    settings = {
        "train_micro_batch_size_per_gpu": 64,
        "gradient_accumulation_steps": 2,
        "zero_optimization": {"stage": int(WORDS[1]), "reduce_bucket_size": 100_000},
    }
    engine, *_ = deepspeed.initialize(
        types.SimpleNamespace(), model, torch.optim.AdamW(groups), config=settings
    )
    for _ in range(2):
        for (inputs,) in loader(20):
            engine.backward(engine(inputs).square().mean())
            engine.step()
    print("its own count:", engine.global_steps)


globals()[WORDS[0]]()
