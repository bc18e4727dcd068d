"""One call of an operator on the device, from before its CUDA kernel until after it."""

from __future__ import annotations

import threading
from typing import Any

from . import device, made_up, reads, results
from .device import HAS_LAUNCHED, HAS_READ_MADE_UP, TRUE, UNIFORM, OnHost, torch
from .schemas import Arguments

# Their kernels count something, and read that back as the size of the result.
COUNTERS = {"nonzero", "_unique", "_unique2", "unique_consecutive", "unique_dim"}
COUNTERS.add("unique_dim_consecutive")
# They hand values to the program.
READERS = {"_local_scalar_dense", "copy_", "equal"}
# They read values only to check them, or to scale a histogram.
CHECKERS = ("multinomial", "linalg", "cholesky", "histc")

MOST_FLOAT_BYTES, MOST_BYTES = 1 << 20, 1 << 40  # Of a copy to keep.


class _Thread(threading.local):
    call: Call | None = None


_thread = _Thread()


def bypass() -> Any:
    """Inside it, this thread's operators go straight to their CUDA kernels."""
    included = torch._C._dispatch_tls_local_include_set().add(torch._C.DispatchKey.CUDA)
    excluded = torch._C._dispatch_tls_local_exclude_set().add(torch._C.DispatchKey.BackendSelect)
    return torch._C._ForceDispatchKeyGuard(included, excluded)


class Call:
    """A CUDA kernel may call other operators, which are then calls of their own.

    If it launches nothing itself, they have done all that is needed.
    """

    def __init__(self, arguments: Arguments) -> None:
        schema = arguments.schema
        self._arguments = arguments
        self._outer = _thread.call
        self._computed: results.Computed | None = None
        self._has_guessed = False
        self._count: int = -1 if self._outer is None else self._outer._count
        self._is_counted = False  # Whether that count is true.
        most_bytes = MOST_FLOAT_BYTES
        if schema.name == "copy_":
            with torch._C.DisableTorchFunction():
                most_bytes = MOST_FLOAT_BYTES if device.is_float(arguments.first()) else MOST_BYTES
        elif schema.name in COUNTERS or schema.is_foreign:
            with OnHost():
                self._count_ahead()
        self._bypass = bypass() if schema.wraps_on_device else None
        if self._bypass is not None:
            self._bypass.__enter__()
        _thread.call = self
        device.enter(self._count, most_bytes)

    def end(self, result: Any, has_failed: int) -> Any:
        work = device.leave()
        _thread.call = self._outer
        if self._bypass is not None:
            self._bypass.__exit__(None, None, None)
        if self._arguments.schema.name == "index_select":
            work |= HAS_LAUNCHED  # It may leave the work to gather, which sees no rows.
        if has_failed or not (work or self._has_guessed):
            return result
        with OnHost():
            if work & HAS_LAUNCHED and self._arguments.schema.name == "equal":
                result, is_true = results.are_equal(*self._arguments.inputs())
                self._has_guessed = not is_true
            elif work & HAS_LAUNCHED:
                results.settle(self._arguments, result, self._computed)
            self._computed = None
            device.give_back_pages()
            if work & HAS_READ_MADE_UP:
                result = self._make_plausible(result)
            elif not self._has_guessed:
                return result
            return self._own_up(result)

    def _count_ahead(self) -> None:
        arguments = self._arguments
        computed = results.compute_small(arguments)
        if self._count >= 0 and not (computed and computed.is_true):
            return  # The outer operator knows better, as when it has made a mask for nonzero.
        self._computed = computed
        if computed is not None:
            first = computed.outputs[0] if computed.outputs else None
            if first is not None and first.dim() > 0:
                self._count, self._is_counted = first.shape[self._dim()], computed.is_true
        elif not arguments.schema.is_foreign:
            self._count_large(arguments.first())

    def _count_large(self, source: Any) -> None:
        knowledge = device.knowledge_of(source)
        self._is_counted = knowledge & (TRUE | UNIFORM) == TRUE | UNIFORM
        if self._arguments.schema.name != "nonzero":
            along = source.shape[self._dim()] if "dim" in self._arguments.schema.name else None
            self._count = 1 if knowledge & UNIFORM else along or made_up.count_of(source)
        elif knowledge & UNIFORM:
            self._count = source.numel() if device.load_one(source).any() else 0
        else:
            self._count = made_up.count_of(source)

    def _dim(self) -> int:
        return (self._arguments.schema.name in COUNTERS and self._arguments.get("dim")) or 0

    def _make_plausible(self, result: Any) -> Any:
        """The stand-in knows no types, so it has given zeros for what it does not know."""
        name, first = self._arguments.schema.name, self._arguments.first()
        if name not in READERS:
            return result
        if first.dtype is not torch.bool and (
            not device.is_float(first) or first.element_size() == 1
        ):
            return result
        if name == "_local_scalar_dense":
            return made_up.for_host(first).item()
        if name == "copy_" and not first.is_cuda:
            first.copy_(made_up.for_host(self._arguments.get("src")))
        return result

    def _own_up(self, result: Any) -> Any:
        """The host has read a made-up value during this call."""
        arguments, name = self._arguments, self._arguments.schema.name
        if self._is_counted:
            first = arguments.outputs(result)[0]
            if first.dim() > 0 and first.shape[self._dim()] == self._count:
                return result
        is_bounded = name == "bincount" and len(result) == arguments.get("minlength")
        if is_bounded or any(part in name for part in CHECKERS):
            return result
        if self._outer is not None:
            self._outer._has_guessed = True
            return result
        caller = reads.programs_frame()
        if name not in READERS:
            reads.note_size(name, caller)
            return result
        source = arguments.get("src") if name == "copy_" else arguments.first()
        is_bool = name == "equal" or source.dtype is torch.bool
        kind = reads.kind_of(is_bool, device.is_float(source), is_array=name == "copy_")
        answer = reads.note_read(kind, caller, may_choose=is_bool and name != "copy_")
        return result if answer is None else answer
