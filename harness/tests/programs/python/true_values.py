"""Reads from a virtual GPU that must be right, and must be no remark."""

import math
import os

import torch
import torch.nn.functional as F
from torch import nn
from torch._dispatch.python import enable_python_dispatcher

GPU = "cuda"
LARGE = 3 << 20


def counts(device):
    return torch.tensor([2, 5, 0, 2, 9, 0, 1], device=device)


def grid(device):
    return torch.arange(24.0, device=device).view(4, 6)


def written_by_columns(device):
    table = torch.empty(3, 4, device=device)
    for column in range(4):
        table[:, column] = column
    return table


def trained(device):
    torch.manual_seed(1)
    model = nn.Sequential(nn.Linear(6, 5), nn.BatchNorm1d(5, affine=False), nn.Tanh()).to(device)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.5)
    for _ in range(3):
        optimizer.zero_grad()
        model(grid(device).sin()).square().sum().backward()
        optimizer.step()
    return torch.cat([model[0].weight.flatten(), model[1].running_mean])


def picked_from_a_data_set(device):
    tokens = (torch.arange(LARGE, dtype=torch.int32) * 7 % 1001).to(device)
    rows = torch.tensor([5, LARGE - 1, 77], device=device)
    return torch.cat([tokens[2_000_000:2_000_004] + 1, tokens[rows], tokens.index_select(0, rows)])


def changed_in_place(device):
    values = [counts(device).float(), grid(device)]
    torch._foreach_mul_(values, 3)
    values[1].t()[::2].neg_()
    return torch.cat([value.flatten() for value in values])


def after_a_failed_call(device):
    try:
        grid(device) + counts(device)
    except RuntimeError:
        return counts(device) + 1
    return None


def as_the_compiler_folds_constants(device):
    with enable_python_dispatcher():
        return torch.tensor((torch.full([1], 3.0, device=device) * 2).item())


AS_ON_THE_CPU = {
    "sorted": lambda device: counts(device).sort(descending=True).values,
    "masked": lambda device: counts(device)[counts(device) > 1],
    "nonzero": lambda device: (grid(device) % 5 == 0).nonzero(),
    "unique": lambda device: torch.stack(counts(device).unique(return_counts=True)),
    "unique rows": lambda device: (grid(device) > 11).long().unique(dim=0),
    "consecutive": lambda device: (counts(device) // 3).unique_consecutive(),
    "repeated": lambda device: torch.repeat_interleave(counts(device)),
    "counted": lambda device: counts(device).bincount(),
    "one hot": lambda device: F.one_hot(counts(device)),
    "equal": lambda device: torch.tensor(counts(device).equal(counts(device))),
    "unequal": lambda device: torch.tensor(counts(device).equal(counts(device) + 1)),
    "number's type": lambda device: torch.tensor(3, dtype=torch.int8, device=device) % 2 * 2,
    "number as a base": lambda device: 2 ** counts(device),
    "number in a set": lambda device: torch.isin(5, counts(device)),
    "large fill": lambda device: (torch.full((LARGE,), 2.0, device=device) * 3).int().sum(),
    "large mask": lambda device: torch.zeros(LARGE, device=device).eq(0).all(),
    "large count": lambda device: torch.tensor(len(torch.ones(LARGE, device=device).nonzero())),
    "large copy": lambda device: torch.full((LARGE,), 4.0).to(device).max(),
    "columns": written_by_columns,
    "trained": trained,
    "data set": picked_from_a_data_set,
    "in place": changed_in_place,
    "folded": as_the_compiler_folds_constants,
    "failed call": after_a_failed_call,
}


def scaler_takes_its_step():
    layer, scaler = nn.Linear(512, 512).cuda(), torch.amp.GradScaler()
    optimizer = torch.optim.Adam(layer.parameters())
    with torch.autocast(GPU):
        scaler.scale(layer(torch.randn(64, 512, device=GPU)).mean()).backward()
    scaler.step(optimizer)
    scaler.update()
    return len(optimizer.state) == 2 and scaler.get_scale() == 65536


def distributions_are_valid():
    scores = torch.randn(256, 256, device=GPU)
    by_logits = torch.distributions.Categorical(logits=scores[:3])
    by_chances = torch.distributions.Categorical(probs=scores.softmax(1))
    return by_logits.sample().shape == (3,) and by_chances.sample().shape == (256,)


def generator_of_the_cpu_is_left_alone():
    before = torch.get_rng_state()
    F.dropout(torch.randn(8, device=GPU))
    return torch.equal(before, torch.get_rng_state())


def modes_see_none_of_ours():
    from torch.utils._python_dispatch import TorchDispatchMode

    seen = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            seen.append(function)
            return function(*arguments, **(keywords or {}))

    values = counts(GPU)
    with Watch():
        doubled = values * 2
    return seen == [torch.ops.aten.mul.Tensor] and doubled.sum().item() == 38


def forked_child_computes():
    child = os.fork()
    if child == 0:
        os._exit(int((torch.ones(3) * 2).sum()))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 6


HOLDS = {
    "finite": lambda: bool(torch.randn(LARGE, device=GPU).sum().isfinite()),
    "no nan": lambda: not torch.randn(LARGE, device=GPU).mean().isnan(),
    "no infinity": lambda: not torch.randn(LARGE, device=GPU).mean().isinf(),
    "finite loss": lambda: math.isfinite((torch.randn(LARGE, device=GPU).sum() / 0).item()),
    "scaler": scaler_takes_its_step,
    "distributions": distributions_are_valid,
    "generator": generator_of_the_cpu_is_left_alone,
    "modes": modes_see_none_of_ours,
    "fork": forked_child_computes,
}

expected = {name: compute("cpu") for name, compute in AS_ON_THE_CPU.items()}
for name, compute in AS_ON_THE_CPU.items():
    got, wanted = compute(GPU).cpu(), expected[name]
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-4, msg=f"{name}: {got}, {wanted}")
for name, holds in HOLDS.items():
    assert holds(), name
print("checked", len(AS_ON_THE_CPU) + len(HOLDS))
