"""What an operator's schema and tags say of it, and a call's arguments by their names."""

from __future__ import annotations

from typing import Any, Iterable, Iterator

from .device import Tensor, torch

# They write these arguments, although their schemas do not say so.
UNDECLARED_WRITES = {"batch_norm": ("running_mean", "running_var"), "rrelu": ("noise",)}
# They do not read what they write.
OVERWRITERS = {"copy_", "fill_", "zero_", "_foreach_zero_", "_foreach_copy_"}
# Given a number, their kernels wrap it on the device, and such a tensor cannot be handed to Python.
WRAPPERS = {
    "pow.Scalar",
    "isin.Scalar",
    "isin.Tensor_Scalar",
    "searchsorted.Scalar",
    "bucketize.Scalar",
}


class Schema:
    def __init__(self, name: str, handle: Any) -> None:
        qualified, _, self.overload = name.partition(".")
        namespace, _, self.name = qualified.partition("::")
        self.is_foreign = namespace != "aten"
        self.stem = self.name.rstrip("_")
        self.wraps_on_device = f"{self.name}.{self.overload}".startswith(tuple(WRAPPERS))
        self.redispatch = handle.redispatch_boxed
        self.has_cpu_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key(name, "CPU")

        arguments = handle.schema().arguments
        self.names = [argument.name for argument in arguments]
        self.defaults = {a.name: a.default_value for a in arguments if a.has_default_value()}
        self.result_names = [result.name for result in handle.schema().returns]
        self.tensor_places = [
            place
            for place, argument in enumerate(arguments)
            if str(argument.type) in ("Tensor", "Optional[Tensor]") and not argument.kwarg_only
        ]

        tags = tags_of(qualified, self.overload)
        functional = self.overload.rpartition("out")[0].rstrip("_") or self.overload
        relatives = (tags_of(f"{namespace}::{self.stem}", o) for o in (functional, "", "Tensor"))
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self.is_pointwise = (
            self.stem in ("copy", "fill", "zero", "masked_fill")
            or torch.Tag.pointwise in tags
            or torch.Tag.pointwise in next(filter(None, relatives), ())
        )

        self.written = [a.name for a in arguments if a.alias_info and a.alias_info.is_write]
        self.unread = {a.name for a in arguments if a.kwarg_only and a.name in self.written}
        if self.name in OVERWRITERS or (self.is_random and self.name.endswith("_")):
            self.unread.add("self")
        if self.name.endswith("_helper") and self.name.startswith("_cum"):
            self.unread.update(self.written)
        for part, names in UNDECLARED_WRITES.items():
            if part in self.name and "backward" not in self.name:
                self.written += [n for n in names if n in self.names and n not in self.written]


def tags_of(qualified: str, overload: str) -> list[Any]:
    try:
        found = torch._C._get_operation_overload(qualified, overload)
    except RuntimeError:  # As older releases say that there is none.
        found = None
    return [] if found is None else list(found[2])


def is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout is torch.strided and not value.is_nested


def tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif type(value) in (list, tuple):
            yield from tensors_in(value)


class Arguments:
    def __init__(self, schema: Schema, values: Iterable[Any], keywords: dict[str, Any]) -> None:
        self.schema = schema
        self.given = dict(zip(schema.names, values), **keywords)
        # A product that is added to nothing times its first argument does not read that.
        is_product = schema.name.startswith(("addm", "addbmm", "baddbmm"))
        self.unread = (
            schema.unread | {"self"} if is_product and keywords.get("beta") == 0 else schema.unread
        )

    def get(self, name: str) -> Any:
        return self.given.get(name, self.schema.defaults.get(name))

    def first(self) -> Any:
        return self.given[self.schema.names[0]]

    def inputs(self) -> Iterator[Tensor]:
        """Those on the device."""
        read = (value for name, value in self.given.items() if name not in self.unread)
        return (tensor for tensor in tensors_in(read) if tensor.is_cuda)

    def outputs(self, result: Any) -> list[Any]:
        """What was returned, and then what was written. There may be gaps, which are None."""
        outputs: list[Any] = []
        results = result if type(result) is tuple else (result,)
        for value in (*results, *map(self.given.get, self.schema.written)):
            outputs += value if type(value) is list else [value]
        return [value if is_dense(value) else None for value in outputs]
