"""Reads tensors and storages through PyTorch's C types, past whatever subclasses override."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from .classes import attributes, class_dict, fenced, is_a, type_field

_SPARSE_PARTS = {
    "torch.sparse_coo": ("_indices", "_values"),
    "torch.sparse_csr": ("crow_indices", "col_indices", "values"),
    "torch.sparse_bsr": ("crow_indices", "col_indices", "values"),
    "torch.sparse_csc": ("ccol_indices", "row_indices", "values"),
    "torch.sparse_bsc": ("ccol_indices", "row_indices", "values"),
}
_HOOK_FIELDS = ("_backward_hooks", "_post_accumulate_grad_hooks")


class Facts(NamedTuple):
    elements: int
    bytes: int
    requires_grad: bool


class Storage(NamedTuple):
    data: int
    bytes: int
    impl: int  # The address of the StorageImpl.


def loaded(module: str, *names: str) -> tuple[Any, ...]:
    """Those of the names that the module has, if the process has imported it."""
    found = attributes(sys.modules.get(module))
    return tuple(found[name] for name in names if name in found)


class Torch:
    """Without PyTorch in the process, the tuples of types are empty and match nothing."""

    def __init__(self) -> None:
        self.tensor_types = loaded("torch._C", "TensorBase", "_TensorBase")[:1]
        self.module_types = loaded("torch.nn", "Module")
        self.storage_types: tuple[type, ...] = tuple(
            value
            for name, value in attributes(sys.modules.get("torch._C")).items()
            if name.endswith("StorageBase")
        )
        self._storage_type_ids = set(map(id, self.storage_types))
        self._plain = {
            id(cls) for cls in loaded("torch", "Tensor") + loaded("torch.nn", "Parameter")
        }
        self._readers = {
            name: field if callable(field) else field.__get__
            for base in self.tensor_types
            for name, field in class_dict(base).items()
            if hasattr(field, "__get__")
        }
        self._storage_method = next(
            (name for name in ("untyped_storage", "_storage") if name in self._readers), "storage"
        )

    @contextmanager
    def without_overrides(self) -> Iterator[None]:
        """Turns off `__torch_function__` and `__torch_dispatch__`, of subclasses and of modes."""
        with ExitStack() as stack:
            guards = []
            for guard in loaded("torch._C", "DisableTorchFunction", "_DisableTorchDispatch"):
                guards.append(guard())
                # In older releases the second acts for as long as it lives.
                if hasattr(guard, "__enter__"):
                    stack.enter_context(guards[-1])
            try:
                yield
            finally:
                guards.clear()

    def read(self, tensor: object, name: str) -> Any:
        """A property, or the result of a method; None if this tensor or release has none."""
        reader = self._readers.get(name)
        if reader is None:
            return None
        try:
            # A subclass can have even its sizes computed in Python, whatever is turned off.
            return reader(tensor) if id(type(tensor)) in self._plain else fenced(reader, tensor)
        except Exception:
            return None

    def facts(self, tensor: object) -> Facts:
        elements = self.read(tensor, "numel") or 0
        if type(elements) is not int:  # A symbolic size.
            elements = 0
        return Facts(
            elements,
            elements * (self.read(tensor, "element_size") or 0),
            bool(self.read(tensor, "requires_grad")),
        )

    def storage(self, owner: Any) -> Storage | None:
        """The memory of a tensor or of a storage object."""
        if is_a(owner, self.tensor_types):
            # PyTorch 1.10 crashes when asked for the storage of a compressed sparse tensor.
            if str(self.read(owner, "layout")) != "torch.strided":
                return None
            owner = self.read(owner, self._storage_method)
        for base in type_field(type(owner), "__mro__"):
            if id(base) in self._storage_type_ids:
                return _describe(base, owner)
        return None

    def fields(self, tensor: object) -> list[tuple[str, Any]]:
        """What a tensor holds that the collector is not always told of, apart from its graph."""
        fields = [(name, self.read(tensor, name)) for name in _HOOK_FIELDS]
        # Asking any other tensor for its gradient is a warning.
        if self.read(tensor, "is_leaf") or self.read(tensor, "retains_grad"):
            fields.append(("grad", self.read(tensor, "grad")))
        return [*fields, *attributes(tensor).items()]

    def sparse_parts(self, tensor: object) -> list[Any]:
        names = _SPARSE_PARTS.get(str(self.read(tensor, "layout")), ())
        return [self.read(tensor, name) for name in names]


def _describe(base: Any, storage: object) -> Storage | None:
    try:
        if hasattr(base, "nbytes"):
            size = base.nbytes(storage)
        else:
            size = base.size(storage) * base.element_size(storage)
        if type(size) is not int:  # A symbolic size.
            return None
        return Storage(base.data_ptr(storage), size, base._cdata.__get__(storage))
    except Exception:  # The storage of a fake, functional or wrapper tensor has no data.
        return None
