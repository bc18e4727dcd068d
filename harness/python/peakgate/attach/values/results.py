"""Gives an operator's results their values, from the CPU's kernel where that is affordable."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

from . import device, made_up
from .device import TRUE, UNIFORM, WHOLE, Tensor, torch
from .schemas import Arguments

CPU = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)

# Of a uniform tensor, these give its value, and these its value times the count.
SELECTIONS = {"all", "any", "amax", "amin", "aminmax", "max", "min", "mean"}
SUMS = {"sum", "nansum", "count_nonzero"}
# From made-up numbers, these give nothing better than fresh ones.
MIXERS = ("mm", "backward", "_foreach_", "_fused_")
PICKERS, MOST_PICKED = ("index", "index_select"), 1 << 16


class Computed(NamedTuple):
    outputs: list[Any]  # As Arguments.outputs gives them, on the host.
    is_true: bool


def settle(arguments: Arguments, result: Any, computed: Computed | None) -> None:
    """For an operator that has launched a kernel. `computed` may be there from before it."""
    outputs = arguments.outputs(result)
    on_device = [tensor for tensor in outputs if tensor is not None and tensor.is_cuda]
    try:
        give_values(arguments, outputs, on_device, computed)
    except (RuntimeError, TypeError):  # The CPU can do little with some types.
        for tensor in on_device:
            device.forget(tensor)


def give_values(
    arguments: Arguments, outputs: list[Any], on_device: list[Tensor], computed: Computed | None
) -> None:
    if computed is None and all(map(device.is_small, on_device)):
        computed = compute_small(arguments) or compute_rows(arguments)
    is_uniform = computed is None
    if is_uniform:
        computed = compute_uniform(arguments, on_device)
    values = computed.outputs if computed and len(computed.outputs) == len(outputs) else None
    is_true = computed is not None and computed.is_true
    if not is_true and made_up.assume(arguments, on_device, computed is not None):
        return
    done = set()
    for place, tensor in enumerate(outputs):
        if tensor is None or not tensor.is_cuda or id(tensor) in done:
            continue
        done.add(id(tensor))
        value = values[place] if values else None
        if value is None or not (is_uniform or value.shape == tensor.shape):
            made_up.invent(arguments, tensor)
        else:
            device.store(tensor, value if is_true else made_up.without_nan(value), is_true)
    if not is_true:
        made_up.assume_success(arguments, outputs)


def are_equal(first: Tensor, second: Tensor) -> tuple[bool, bool]:
    """For tensors of one shape: the answer, and whether it is true."""
    knowledge = [device.knowledge_of(tensor) for tensor in (first, second)]
    common = knowledge[0] & knowledge[1]
    if device.is_small(first) and device.is_small(second):
        copies = map(device.load, (first, second), knowledge)
    elif common & UNIFORM:
        copies = map(device.load_one, (first, second))
    else:
        return True, False
    return torch.equal(*copies), bool(common & TRUE)


def compute_small(arguments: Arguments) -> Computed | None:
    schema = arguments.schema
    if not schema.has_cpu_kernel or not all(map(device.is_small, arguments.inputs())):
        return None
    knowledge = {id(tensor): device.knowledge_of(tensor) for tensor in arguments.inputs()}
    is_true = all(known & TRUE for known in knowledge.values())
    if not is_true and not schema.is_foreign and any(part in schema.name for part in MIXERS):
        return None
    outputs = run_on_cpu(
        arguments,
        lambda tensor: device.load(tensor, knowledge[id(tensor)]),
        lambda tensor: torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu"),
    )
    # A card would have drawn other numbers.
    return None if outputs is None else Computed(outputs, is_true and not schema.is_random)


def compute_rows(arguments: Arguments) -> Computed | None:
    """A batch that is picked from a large data set on the device."""
    schema = arguments.schema
    if schema.name not in PICKERS or schema.written or arguments.get("dim"):
        return None
    source = arguments.first()
    index, *others = arguments.get("indices") or [arguments.get("index")]
    if others or index is None or index.dtype not in (torch.int32, torch.int64):
        return None
    knowledge = device.knowledge_of(source)
    if not (knowledge & WHOLE and source.is_contiguous() and 0 < index.numel() <= MOST_PICKED):
        return None
    if index.is_cuda:
        knowledge &= device.knowledge_of(index)
        index = device.load(index, device.knowledge_of(index))
    rows = device.load_rows(source, index)
    return Computed([rows.view(*index.shape, *source.shape[1:])], bool(knowledge & TRUE))


def compute_uniform(arguments: Arguments, on_device: list[Tensor]) -> Computed | None:
    """One element for each output, where all the inputs are uniform and so the outputs are too."""
    schema = arguments.schema
    is_sum = schema.stem in SUMS
    if schema.is_random or not (schema.is_pointwise or is_sum or schema.stem in SELECTIONS):
        return None
    knowledge = TRUE | UNIFORM
    for tensor in arguments.inputs():
        knowledge &= device.knowledge_of(tensor) if tensor.numel() else 0
        if not knowledge & UNIFORM:
            return None
    outputs = run_on_cpu(
        arguments,
        device.load_one,
        lambda tensor: torch.empty([1] * tensor.dim(), dtype=tensor.dtype, device="cpu"),
    )
    if outputs is None or any(value is not None and value.numel() != 1 for value in outputs):
        return None
    if is_sum:
        count = arguments.first().numel() // max(1, on_device[0].numel())
        outputs = [value * count for value in outputs]
    return Computed(outputs, bool(knowledge & TRUE))


def run_on_cpu(
    arguments: Arguments, read: Callable[[Tensor], Tensor], blank: Callable[[Tensor], Tensor]
) -> list[Any] | None:
    """None if the CPU's kernel refuses, as for a type that it lacks or a made-up index."""
    schema = arguments.schema
    try:
        given = {
            name: on_host(value, blank if name in arguments.unread else read)
            for name, value in arguments.given.items()
        }
        result = draw(arguments, given) if schema.is_random else schema.redispatch(CPU, **given)
    except (RuntimeError, IndexError, ValueError, TypeError):
        return None
    return Arguments(schema, (), given).outputs(result)


def on_host(value: Any, copy: Callable[[Tensor], Tensor]) -> Any:
    if type(value) is list:
        return [on_host(part, copy) for part in value]
    return copy(value) if isinstance(value, torch.Tensor) and value.is_cuda else value


def draw(arguments: Arguments, given: dict[str, Any]) -> Any:
    """Seeds by how far the device's generator has got. So every run draws the same numbers, and so
    does a layer that is run again from a saved state. The CPU's own sequence is left alone."""
    schema = arguments.schema
    source = arguments.get("generator") or torch.cuda.default_generators[torch._C._cuda_getDevice()]
    seed = source.get_offset()
    if "generator" in schema.names:
        return schema.redispatch(CPU, **{**given, "generator": torch.Generator().manual_seed(seed)})
    state = torch.default_generator.get_state()
    try:
        torch.default_generator.manual_seed(seed)
        return schema.redispatch(CPU, **given)
    finally:
        torch.default_generator.set_state(state)
