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


def assume(arguments: Arguments, outputs: list[Tensor], is_computed: bool) -> bool:
    """Stores what follows from all numbers being finite. False if nothing does.

    It counts as true only for a single number, such as a loss: data may well have gaps.
    """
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
    is_single = answer is not None and outputs[0].numel() == 1
    if answer is None or (is_computed and not is_single):
        return False
    device.store(outputs[0], scalar(answer), is_true=is_single)
    return True


def assume_success(arguments: Arguments, outputs: list[Any]) -> None:
    """A factorisation of made-up numbers does not fail."""
    names = arguments.schema.result_names
    if "info" in names:
        device.store(outputs[names.index("info")], scalar(0), is_true=True)


def invent(arguments: Arguments, output: Tensor) -> None:
    """Floating-point numbers are made up when they are read, as are masks. Integers are 0."""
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
    """What the host reads from a mask or a floating-point tensor that is not true."""
    knowledge = device.knowledge_of(tensor)
    if device.is_small(tensor):
        values = device.load(tensor, knowledge)
    elif knowledge & device.UNIFORM:
        values = device.load_one(tensor)
    else:
        return torch.scalar_tensor(USUAL, device="cpu")
    return values.nan_to_num(USUAL, USUAL, -USUAL)
