"""Stands between the dispatcher and each CUDA kernel, at the key BackendSelect.

That key lies below autograd, autocast, modes and subclasses, and every tensor passes it. So the
operators that arrive here are the ones that a card would run, whichever way they were called.
"""

from __future__ import annotations

import atexit
import ctypes
import os
from functools import partial
from typing import Any

from ..observe import Observer
from ..probe import Probe
from . import aside, device, reads
from .calls import Call
from .device import BELOW_US, torch
from .schemas import Arguments, Schema
from .wrapped import NUMBERS, Numbers, Wrapper, give_back

Key = torch._C.DispatchKey
CUDA = Key.CUDA
# While it compiles, PyTorch looks for kernels in Python first, and must go on doing so below us.
ONWARD = BELOW_US.add(Key.PythonDispatcher)

# It launches kernels itself, although it is registered for all devices at once.
ALSO = ["aten::copy_"]
# They change no values.
NOT = ("aten::set_", "aten::resize_", "aten::record_stream", "aten::is_", "aten::empty")


class Operators:
    def __init__(self, probe: Probe, observer: Observer, numbers: dict[type, Any]) -> None:
        """`numbers` has a tensor for each type of Python number, as PyTorch wraps them."""
        self._probe = probe
        self._numbers = Numbers(numbers)
        self._set_compiler = torch._C._dynamo.eval_frame.set_eval_frame
        self._libraries: dict[str, Any] = {}
        self._seen: set[str] = set()
        self._register()
        aside.call = partial(probe.call_aside, self._set_compiler)
        observer.watch(torch._ops._Ops, "load_library", after=lambda _: aside.run(self._register))
        self._on_read = ctypes.CFUNCTYPE(None)(partial(aside.call, reads.note_unseen_read))
        device.on_read(ctypes.cast(self._on_read, ctypes.c_void_p).value)
        # CUDA does not survive a fork, and a worker's operators should cost no more than they did.
        os.register_at_fork(after_in_child=self._withdraw)
        atexit.register(self._withdraw)

    def _register(self) -> None:
        for name in (*torch._C._dispatch_get_registrations_for_dispatch_key("CUDA"), *ALSO):
            handle = None if name in self._seen else find_handle(name)
            self._seen.add(name)
            if handle is None:
                continue
            namespace = name.partition("::")[0]
            if namespace not in self._libraries:
                self._libraries[namespace] = torch._C._dispatch_library("IMPL", namespace, "")
            begin = Operator(name, handle, self._numbers).begin
            kernel = self._probe.make_kernel(begin, self._set_compiler)
            self._libraries[namespace].impl(name, Key.BackendSelect, kernel, True)

    def _withdraw(self) -> None:
        device.on_read(0)
        while self._libraries:
            self._libraries.popitem()[1].reset()


def find_handle(name: str) -> Any:
    """None for an operator that is left alone. The stand-in sees to the kernels of those."""
    if name.startswith(NOT) or torch._C._dispatch_has_kernel_for_dispatch_key(
        name, "BackendSelect"
    ):
        return None
    qualified, _, overload = name.partition(".")
    try:
        handle = torch._C._dispatch_find_schema_or_throw(qualified, overload)
    except RuntimeError:
        return None  # A library may register a kernel before its schema.
    schema = handle.schema()
    if any(result.alias_info and not result.alias_info.is_write for result in schema.returns):
        return None
    if name.startswith("aten::"):
        return handle
    # Running it twice must do no harm, as it would to Python code or to a collective.
    cpu = [line for line in torch._C._dispatch_dump(name).splitlines() if line.startswith("CPU:")]
    is_native = bool(cpu) and "unboxed" in cpu[0]
    return handle if is_native and "__torch__" not in str(schema) and schema.returns else None


class Operator:
    __slots__ = ("_handle", "_name", "_numbers", "_schema")

    def __init__(self, name: str, handle: Any, numbers: Numbers) -> None:
        self._name = name
        self._handle = handle
        self._numbers = numbers
        self._schema: Schema | None = None

    def begin(self, arguments: tuple[Any, ...], keywords: dict[str, Any] | None) -> tuple[Any, ...]:
        """As harness/probe/python/python_aside.h asks."""
        schema = self._schema
        if schema is None:
            schema = self._schema = aside.run(Schema, self._name, self._handle)
        keys, *values = arguments
        borrowed: list[Wrapper] = []
        for place in schema.tensor_places:
            if place < len(values) and type(values[place]) in NUMBERS:
                values[place] = self._numbers.wrap(values[place], borrowed)
        end: Any = None
        if (keys & BELOW_US).highestPriorityTypeId() == CUDA:
            end = Call(Arguments(schema, values, keywords or {})).end
        if borrowed:
            end = partial(give_back, borrowed, end)
        return schema.redispatch, (keys & ONWARD, *values), end
