"""Tells the probe which tensors are parameters and the like, and what each module is called.

No hook sees every module being made, so they are found among the collector's objects. That takes
some tens of milliseconds, and is done again only when many new tensors have no explanation.
"""

from __future__ import annotations

import gc
import sys
from collections import Counter, UserDict
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Callable, Iterator

from .facts import plain
from .observe import Observer
from .probe import Probe

# As record::Label. Of two labels for one tensor, the lower stays.
PARAMETER, BUFFER, GRADIENT, OPTIMIZER, INPUT = range(1, 6)
MOST_SEARCHES, MOST_ITEMS, DEEPEST = 6, 64, 2
WRAPPERS = {"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}
PARALLEL = {"DistributedDataParallel", "DataParallel", "DeepSpeedEngine"}


def fields(owner: object) -> dict[Any, Any]:
    """Past any `__getattr__` of the program's."""
    try:
        found = object.__getattribute__(owner, "__dict__")
    except AttributeError:
        return {}
    return found if type(found) is dict else {}


def table(owner: object, name: str) -> dict[Any, Any]:
    found = fields(owner).get(name)
    return dict(dict.items(found)) if issubclass(type(found), dict) else {}  # type: ignore[arg-type]


def family_of(module: str, name: str) -> set[int]:
    """The ids of a class and of all its subclasses, if it has been imported."""
    base = fields(sys.modules.get(module)).get(name)
    family, waiting = set(), [base] if isinstance(base, type) else []
    while waiting:
        kind = waiting.pop()
        if id(kind) not in family:
            family.add(id(kind))
            waiting += type.__subclasses__(kind)
    return family


class Labels:
    def __init__(self, observer: Observer, probe: Probe) -> None:
        self._probe = probe
        self._searches = 0
        self._torch: Any = None
        observer.when_imported("torch.nn.modules.module", self._follow_calls)

    def _follow_calls(self, module: Any) -> None:
        def show_frame(first_local: object) -> None:
            self._probe.follow_modules(module.Module.__call__.__code__, first_local)

        show_frame(object())
        self._torch = sys.modules["torch"]

    def search_if_due(self) -> None:
        if self._torch is None or self._searches >= MOST_SEARCHES:
            return
        if self._probe.wants_labels() or self._searches == 0:
            self._searches += 1
            self._aside(self._search)

    def note_inputs(self, inputs: object) -> None:
        self._aside(partial(self._label, inputs, INPUT, 0))

    def _aside(self, work: Callable[[], None]) -> None:
        """With the collector off, since it would run the program's finalizers early."""
        if self._torch is None:
            return
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            # Labels only explain, so a failure here must not cost the run its verdict.
            with suppress(Exception), self._torch._C.DisableTorchFunction():
                self._probe.call_aside(lambda _: None, work)
        finally:
            if was_collecting:
                gc.enable()

    def _search(self) -> None:
        module_types = family_of("torch.nn.modules.module", "Module")
        optimizer_types = family_of("torch.optim.optimizer", "Optimizer")
        wanted = module_types | optimizer_types | family_of("torch.utils.data.dataset", "Dataset")
        wanted |= family_of("torch.utils.data.dataloader", "DataLoader")
        wanted |= family_of("torch.utils.data.dataloader", "_BaseDataLoaderIter")
        found = [one for one in gc.get_objects() if id(type(one)) in wanted]
        owners = self._name_modules([one for one in found if id(type(one)) in module_types])
        for one in found:
            if id(type(one)) in optimizer_types:
                for parameter, state in table(one, "state").items():
                    self._label(state, OPTIMIZER, owners.get(id(parameter), 0))
            elif id(type(one)) not in module_types:
                self._label(fields(one), INPUT, 0)

    def _name_modules(self, modules: list[Any]) -> dict[int, int]:
        """Returns the module of each parameter, by their ids."""
        children = {id(child) for one in modules for child in table(one, "_modules").values()}
        trees = [dict(paths_under(one, "", set())) for one in modules if id(one) not in children]
        by_id = {id(module): module for module in modules}
        owners: dict[int, int] = {}
        named: set[int] = set()
        # The largest model's paths stand alone, and the others' begin with their class.
        for rank, tree in enumerate(sorted(trees, key=len, reverse=True)):
            root = next((one for one, path in reversed(tree.items()) if not path), 0)
            root_name = type(by_id.get(root)).__name__
            for address, path in tree.items():
                if address in named or address not in by_id:
                    continue
                named.add(address)
                stands_alone = rank == 0 and path[:1].isidentifier()
                name = path if stands_alone else f"{root_name}.{path}".rstrip(".")
                # One that only wraps a function is left to the module that calls it.
                if len(tree) > 1 or table(by_id[address], "_parameters"):
                    self._probe.note("module", plain(f"{address} {name}"))
                self._label_own(by_id[address], owners)
        return owners

    def _label_own(self, module: object, owners: dict[int, int]) -> None:
        for parameter in table(module, "_parameters").values():
            owners.setdefault(id(parameter), id(module))
            self._label(parameter, PARAMETER, id(module))
            if self._read(parameter, "is_leaf"):
                self._label(self._read(parameter, "grad"), GRADIENT, id(module))
        for buffer in table(module, "_buffers").values():
            self._label(buffer, BUFFER, id(module))

    def _read(self, tensor: object, name: str) -> Any:
        """As a plain tensor has it. None if it has no such thing, as one with no storage."""
        try:
            found = getattr(self._torch.Tensor, name).__get__(tensor)
            return found() if name != "grad" and callable(found) else found
        except Exception:
            return None

    def _label(self, value: Any, label: int, module: int, depth: int = 0) -> None:
        kind = type(value)
        parts: Any = ()
        if self._torch.Tensor in kind.__mro__:
            subclasses = kind.__mro__[: kind.__mro__.index(self._torch.Tensor)]
            if not any("__torch_dispatch__" in vars(one) for one in subclasses):
                self._label_storage(value, label, module)
            parts = [*fields(value).values(), self._local_part(value)]
        elif issubclass(kind, dict):
            parts = dict.values(value)
        elif kind in (list, tuple):
            parts = value
        elif UserDict in kind.__mro__:
            parts = table(value, "data").values()
        for part in list(islice(parts, MOST_ITEMS if depth <= DEEPEST else 0)):
            self._label(part, label, module, depth + 1)

    def _local_part(self, tensor: object) -> object:
        """A distributed tensor keeps it in a slot."""
        try:
            return object.__getattribute__(tensor, "_local_tensor")
        except AttributeError:
            return None

    def _label_storage(self, tensor: object, label: int, module: int) -> None:
        names = ("data_ptr", "storage_offset", "element_size")
        address, offset, size = (self._read(tensor, name) for name in names)
        if address and type(offset) is int and size:
            self._probe.label_tensor(address - offset * size, label, module)


def paths_under(module: object, path: str, seen: set[int]) -> Iterator[tuple[int, str]]:
    """The id and the path of a module and of all in it.

    A wrapper adds nothing to a path, and a repeated layer's number has # before it.
    """
    if id(module) in seen:
        return
    seen.add(id(module))
    yield id(module), path
    children = table(module, "_modules")
    alike = Counter(id(type(child)) for child in children.values())
    for name, child in children.items():
        # The few plain layers of a Sequential are no repeats, even where two have one class.
        count = alike[id(type(child))]
        is_repeated = count == len(children) or (count > 1 and bool(table(child, "_modules")))
        part = f"#{name}" if str(name).isdecimal() and is_repeated else name
        is_wrapper = name in WRAPPERS or (name == "module" and type(module).__name__ in PARALLEL)
        if child is not None:
            yield from paths_under(
                child, path if is_wrapper else f"{path}.{part}".lstrip("."), seen
            )
