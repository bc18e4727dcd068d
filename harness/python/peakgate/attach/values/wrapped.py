"""The 2 of `x * 2` is a marked tensor, which counts for less in the type of the result.

The dispatcher unwraps it for a kernel in Python, and takes back only a tensor.
"""

from __future__ import annotations

import ctypes
from typing import Any, Callable, NamedTuple

from . import aside
from .device import OnHost, Tensor, torch

C_TYPES: dict[type, Any] = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}
SYMBOLS = {torch.SymBool: True, torch.SymInt: 1, torch.SymFloat: 1.0}
NUMBERS = {*C_TYPES, *SYMBOLS, complex}


class Wrapper(NamedTuple):
    tensor: Tensor
    cell: Any  # Its one element.
    spares: list[Wrapper]  # Where it goes after the call.


class Numbers:
    """Making a tensor costs more than most operators do, so the usual ones are used again."""

    def __init__(self, models: dict[type, Tensor]) -> None:
        """`models` has a marked tensor for each type of number."""
        self._models = models
        self._spares: dict[type, list[Wrapper]] = {kind: [] for kind in C_TYPES}

    def wrap(self, number: Any, borrowed: list[Wrapper]) -> Tensor:
        kind = type(number)
        if kind not in C_TYPES or (kind is int and number >= 1 << 63):
            return self._make(number)
        try:
            wrapper = self._spares[kind].pop()
        except IndexError:
            wrapper = aside.run(self._make_wrapper, kind)
        wrapper.cell.value = number
        borrowed.append(wrapper)
        return wrapper.tensor

    def _make_wrapper(self, kind: type) -> Wrapper:
        tensor = self._make(kind())
        with OnHost():
            return Wrapper(
                tensor, C_TYPES[kind].from_address(tensor.data_ptr()), self._spares[kind]
            )

    def _make(self, number: Any) -> Tensor:
        plain = SYMBOLS.get(type(number), number)
        model = self._models[type(plain)]
        with OnHost():
            if type(plain) is int and plain >= 1 << 63:
                return torch.scalar_tensor(plain, dtype=torch.uint64, device="cpu")
            tensor = model.data.set_(torch.scalar_tensor(plain, dtype=model.dtype, device="cpu"))
        if plain is not number:
            tensor._wrapped_number = number
        return tensor


def give_back(
    borrowed: list[Wrapper], end: Callable[[Any, int], Any] | None, result: Any, has_failed: int
) -> Any:
    """After the call that they were borrowed for, and its `end`."""
    result = result if end is None else end(result, has_failed)
    for wrapper in borrowed:
        wrapper.spares.append(wrapper)
    return result
