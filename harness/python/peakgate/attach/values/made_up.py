"""Plausible values where none can be computed, and what is assumed of the real ones."""

from __future__ import annotations

import math
from typing import Any

from . import device
from .device import Tensor, torch
from .schemas import Arguments

USUAL = 0.5

# Their integer results are places along a dimension of their first argument.
CHOOSERS = {
    *("argmax", "argmin", "max", "min", "topk", "sort", "kthvalue", "median", "nanmedian", "mode"),
    "multinomial",
}
WITH_ITSELF = {"eq": True, "ne": False}
WITH_INFINITY = {"eq": False, "ne": True, "lt": True, "le": True, "gt": False, "ge": False}


def assume(arguments: Arguments, outputs: list[Tensor]) -> bool:
    """Stores, as true, what follows from all numbers being finite. False if nothing does."""
    stem, other = arguments.schema.stem, arguments.get("other")
    if stem == "_amp_foreach_non_finite_check_and_unscale":
        for gradient in arguments.first():
            device.forget(gradient)
        return True  # Its flag stays as it was.
    if stem in ("isnan", "isposinf"):
        answer: bool | None = False
    elif other is not None and other is arguments.first():
        answer = WITH_ITSELF.get(stem)
    else:
        answer = WITH_INFINITY.get(stem) if type(other) is float and other == math.inf else None
    if answer is None or is_known_not_finite(arguments.first()):
        return False
    device.store(outputs[0], scalar(answer), is_true=True)
    return True


def is_known_not_finite(tensor: Tensor) -> bool:
    """As data with gaps may be, when it is too large to compute with and yet was kept."""
    knowledge = device.knowledge_of(tensor) if tensor.is_cuda and device.is_float(tensor) else 0
    if not knowledge & device.TRUE or device.span_of(tensor) > device.MOST_INTEGERS:
        return False
    return not device.load(tensor, knowledge).isfinite().all()


def assume_success(arguments: Arguments, outputs: list[Any]) -> None:
    """A factorisation of made-up numbers does not fail."""
    names = arguments.schema.result_names
    if "info" in names:
        device.store(outputs[names.index("info")], scalar(0), is_true=True)


def invent(arguments: Arguments, output: Tensor) -> None:
    """Floating-point numbers are made up only when they are read, and other values are then 0."""
    stem = arguments.schema.stem
    is_integer = not device.is_float(output) and output.numel() > 0
    if stem in CHOOSERS and output.dtype is torch.int64 and is_integer and device.is_small(output):
        values = spread(arguments, output)
    elif stem in ("all", "any"):
        values = scalar(True)
    elif stem in ("sum", "count_nonzero") and is_integer:
        values = scalar((arguments.first().numel() // output.numel() + 1) // 2)
    elif stem in ("bincount", "histc") and output.numel() > 0 and device.is_small(output):
        bins, count = output.numel(), arguments.first().numel()
        values = (torch.arange(bins, device="cpu") + count) // bins
    else:
        device.forget(output)
        return
    device.store(output, values, is_true=False)


def spread(arguments: Arguments, output: Tensor) -> Tensor:
    """Each place in turn. They start in the middle, away from the tokens that end a sequence."""
    source = arguments.first()
    dim = -1 if arguments.schema.stem == "multinomial" else arguments.get("dim")
    places = max(1, source.numel() if dim is None or source.dim() == 0 else source.shape[dim])
    values = (torch.arange(output.numel(), device="cpu") + places // 2) % places
    if dim is None or output.dim() != source.dim() or output.dim() == 0:
        return values.view(output.shape)
    shape = list(output.shape)
    shape.append(shape.pop(dim))
    return values.view(shape).movedim(-1, dim)


def count_of(tensor: Tensor) -> int:
    """How many elements of a large tensor are kept by a mask, or are distinct."""
    count: int = tensor.numel()
    return (count + 1) // 2


def scalar(value: float) -> Tensor:
    return torch.scalar_tensor(value, dtype=torch.int64, device="cpu")


def without_nan(values: Tensor) -> Tensor:
    """Infinities stay on the device, where masks are made of them."""
    if not values.dtype.is_floating_point or values.element_size() == 1:
        return values
    return values.nan_to_num(USUAL, math.inf, -math.inf)


def for_host(tensor: Tensor) -> Tensor:
    """What the host reads from a floating-point tensor that is not true."""
    if not device.is_small(tensor):
        return torch.scalar_tensor(USUAL, device="cpu")
    values = device.load(tensor, device.knowledge_of(tensor))
    return values.nan_to_num(USUAL, USUAL, -USUAL)
