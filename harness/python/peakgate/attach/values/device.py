"""What the stand-in knows of a device tensor, to and from tensors on the host.

The tensors here are plain: use them only inside `OnHost`.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import sys
from typing import Any, Callable

torch: Any = sys.modules["torch"]
Tensor = Any

# A larger tensor is never computed. Indices and masks steer a program, and cost little.
MOST_FLOATS, MOST_INTEGERS = 1 << 14, 1 << 20
MOST_ROWS = 1 << 10  # Of a view with gaps, to write one by one.

WHOLE, TRUE, UNIFORM = 1, 2, 4  # All of it is known; as on a card; and all one value.
HAS_LAUNCHED, HAS_READ_MADE_UP = 1, 2

_process = ctypes.PyDLL(None)


def _function(name: str, arguments: int) -> Callable[..., int]:
    function = _process[f"peakgate_values_{name}"]
    function.argtypes = [ctypes.c_int64] * arguments
    return function


# Around an operator. `enter` takes the count that its kernel would read back, or -1, and the most
# bytes of a copy to keep. `leave` tells what it did, apart from the operators that it called.
enter = _function("enter", 2)
leave = _function("leave", 0)
# Takes a C function, or 0. It is called when made-up bytes are read outside any operator.
on_read = _function("on_read", 1)
_knowledge = _function("knowledge", 3)
_read = _function("read", 3)
_write = _function("write", 5)
_forget = _function("forget", 2)

_Key = torch._C.DispatchKey
BELOW_US = torch._C._dispatch_keyset_full_after(_Key.BackendSelect).remove(_Key.PythonDispatcher)
_ABOVE_US = (torch._C._dispatch_keyset_full() - BELOW_US).remove(_Key.BackendSelect)
_openmp = ctypes.PyDLL(torch._C.__file__)


class OnHost:
    """Hides our own operators from the program's modes, subclasses, autocast and autograd.

    They also stay on this thread, since a pool's threads would take memory of their own.
    """

    __slots__ = ("_keys", "_overrides", "_threads")

    def __enter__(self) -> None:
        self._overrides = torch._C.DisableTorchFunction()
        self._keys = torch._C._ExcludeDispatchKeyGuard(_ABOVE_US)
        self._overrides.__enter__()
        self._keys.__enter__()
        self._threads = torch.get_num_threads()
        _set_threads(1)

    def __exit__(self, *error: object) -> None:
        _set_threads(self._threads)
        self._keys.__exit__(*error)
        self._overrides.__exit__(*error)


_set_threads = getattr(_openmp, "omp_set_num_threads", lambda _: None)


class _Pages:
    """Our larger copies leave holes in the program's heap, which would look like growth."""

    LARGE_BYTES = 1 << 18

    def __init__(self) -> None:
        self._has_holes = False

    def note(self, copied_bytes: int) -> None:
        self._has_holes |= copied_bytes >= self.LARGE_BYTES

    def give_back(self) -> None:
        """To be called once the copies are gone."""
        if self._has_holes:
            self._has_holes = False
            _process.malloc_trim(0)


_pages = _Pages()
give_back_pages = _pages.give_back


def is_float(tensor: Tensor) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def span_of(tensor: Tensor) -> int:
    """The elements from its first to its last, with any gaps."""
    count: int = tensor.numel()
    if count == 0 or tensor.is_contiguous():
        return count
    return 1 + int(sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride())))


def is_small(tensor: Tensor) -> bool:
    most = MOST_FLOATS if is_float(tensor) else MOST_INTEGERS
    return bool(tensor.numel() <= most and span_of(tensor) <= 4 * most)


def knowledge_of(tensor: Tensor) -> int:
    size = tensor.element_size()
    return _knowledge(tensor.data_ptr(), span_of(tensor) * size, size)


@functools.lru_cache(maxsize=None)
def _noise(dtype: Any) -> Tensor:
    """Positive, so that roots and logarithms are finite too."""
    draws = torch.rand(MOST_FLOATS, generator=torch.Generator().manual_seed(0), dtype=torch.float32)
    return (0.1 + 0.8 * draws).to(dtype).repeat(5)


def _load_span(tensor: Tensor, span: int, knowledge: int) -> Tensor:
    if knowledge & WHOLE:
        flat = torch.empty(span, dtype=tensor.dtype, device="cpu")
    elif is_float(tensor):
        # By the place in the storage, so that views agree and every run is alike.
        flat = _noise(tensor.dtype).narrow(0, tensor.storage_offset() % MOST_FLOATS, span).clone()
    elif tensor.dtype is torch.bool:  # A mask that kept nothing would hide all that follows it.
        flat = torch.zeros(span, dtype=torch.bool, device="cpu")
        flat[1 - tensor.storage_offset() % 2 :: 2] = True
    else:
        flat = torch.zeros(span, dtype=tensor.dtype, device="cpu")
    _read(flat.data_ptr(), tensor.data_ptr(), span * tensor.element_size())
    _pages.note(span * tensor.element_size())
    flat = flat.conj().resolve_conj() if tensor.is_conj() else flat
    return flat.neg() if tensor.is_neg() else flat


def load(tensor: Tensor, knowledge: int) -> Tensor:
    """A copy of a small tensor, made up where nothing is known."""
    flat = _load_span(tensor, span_of(tensor), knowledge)
    return flat.as_strided(tensor.shape, tensor.stride())


def load_one(tensor: Tensor) -> Tensor:
    """The first element of a uniform tensor, with as many dimensions."""
    return _load_span(tensor, 1, WHOLE).view([1] * tensor.dim())


def load_rows(tensor: Tensor, index: Tensor) -> Tensor:
    """Of a contiguous tensor that is wholly known. `index` is on the host."""
    index = index.flatten().long() % len(tensor)
    values = torch.empty((len(index), *tensor.shape[1:]), dtype=tensor.dtype, device="cpu")
    size = tensor.numel() // len(tensor) * tensor.element_size()
    to, start = values.data_ptr(), tensor.data_ptr()
    for place in range(len(index)):
        row = ctypes.c_int64.from_address(index.data_ptr() + 8 * place).value
        _read(to + place * size, start + row * size, size)
    return values


def forget(tensor: Tensor) -> None:
    _forget(tensor.data_ptr(), span_of(tensor) * tensor.element_size())


def store(tensor: Tensor, values: Tensor, is_true: bool) -> None:
    """`values` has the tensor's shape, or one element for all of it."""
    size, count = tensor.element_size(), tensor.numel()
    _pages.note(values.numel() * size)
    values = values.to(tensor.dtype).resolve_conj().resolve_neg()
    if tensor.is_conj() or tensor.is_neg():
        forget(tensor)
    elif span_of(tensor) != count:
        _store_with_gaps(tensor, values, is_true)
    elif count > 0:
        if values.numel() > 1 and values.stride() != tensor.stride():
            laid_out = values.new_empty_strided(tensor.shape, tensor.stride())
            values = laid_out.copy_(values)
        _write(tensor.data_ptr(), count * size, values.data_ptr(), values.numel() * size, is_true)


def _store_with_gaps(tensor: Tensor, values: Tensor, is_true: bool) -> None:
    """Row by row, which leaves the gaps as they are, or else together with the gaps."""
    size, shape, strides = tensor.element_size(), list(tensor.shape), list(tensor.stride())
    row = 1
    while shape and (strides[-1] == row or shape[-1] == 1):
        row *= shape.pop()
        strides.pop()
    if tensor.numel() <= row * MOST_ROWS:
        values = values.contiguous()
        step = row * size if values.numel() > 1 else 0
        offsets = ([i * stride * size for i in range(n)] for n, stride in zip(shape, strides))
        start, source = tensor.data_ptr(), values.data_ptr()
        for number, parts in enumerate(itertools.product(*offsets)):
            _write(start + sum(parts), row * size, source + number * step, step or size, is_true)
    elif is_small(tensor):
        knowledge, span = knowledge_of(tensor), span_of(tensor)
        flat = _load_span(tensor, span, knowledge)
        flat.as_strided(tensor.shape, tensor.stride()).copy_(values)
        is_true = is_true and bool(knowledge & TRUE)
        _write(tensor.data_ptr(), span * size, flat.data_ptr(), span * size, is_true)
    else:
        forget(tensor)
