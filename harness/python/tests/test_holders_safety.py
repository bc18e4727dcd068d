"""The search runs none of the user's code, survives odd tensors, and keeps to its budget."""

import contextlib
import time
import warnings

import pytest
from holder_search import UNHELD, Blocks, by_path, collector_off  # noqa: F401

torch = pytest.importorskip("torch")

SPECIAL_METHODS = (
    "getattribute getattr repr str len iter reversed hash eq bool getitem contains dir sizeof"
)


def watched(base, calls):
    """A subclass that notes every use of an instance, or of itself, while `calls` is not empty."""

    def overrides(parent):
        def noting(name):
            def method(self, *arguments):
                if calls:
                    calls.append(name)
                return getattr(parent, name)(self, *arguments)

            return method

        names = [f"__{name}__" for name in SPECIAL_METHODS.split()]
        return {name: noting(name) for name in names if hasattr(parent, name)}

    traps = {name: property(calls.append) for name in ("__class__", "items", "values", "keys")}
    metaclass = type("Meta", (type,), overrides(type))
    return metaclass("Watched", (base,), {**overrides(base), **traps})


def test_no_method_of_an_object_or_its_class_runs():
    blocks, calls = Blocks(), []

    def new():
        return blocks.storage(torch.ones(2))

    instance = watched(object, calls)()
    instance.value = new()
    items = watched(list, calls)([new()])  # noqa: F841
    fixed = watched(tuple, calls)([new()])  # noqa: F841
    table = watched(dict, calls)({watched(str, calls)("key"): new()})  # noqa: F841
    garbage = watched(object, calls)()
    garbage.itself, garbage.value = garbage, new()
    del garbage
    calls.append("start")
    found = set(by_path(blocks.search(is_heap=True)))
    assert calls == ["start"]
    assert found == {"instance.value", "items[0]", "fixed[0]", "table[*]", "Watched.itself"}


@pytest.mark.skipif(torch.__version__ < "2", reason="needs modes and hooks of saved tensors")
def test_no_override_mode_or_hook_of_pytorch_runs():
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils.checkpoint import checkpoint

    blocks, calls = Blocks(), []

    def run(_, function, types, args=(), kwargs=None):
        calls.append(function)
        return function(*args, **(kwargs or {}))

    def noting(tensor):
        calls.append("hook")
        return tensor

    class Overriding(torch.Tensor):
        __torch_function__ = classmethod(run)
        grad = grad_fn = untyped_storage = property(calls.append)

    class Wrapper(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl
        __torch_dispatch__ = classmethod(lambda *arguments: calls.append(arguments[1]))

    def new():
        return blocks.storage(torch.ones(2))

    weight = torch.ones(2, requires_grad=True)
    overriding = new().as_subclass(Overriding)  # noqa: F841
    wrapper = torch.Tensor._make_wrapper_subclass(
        Wrapper, (2,), dispatch_sizes_strides_policy="sizes", dispatch_layout=True
    )
    wrapper.inner = new()
    with torch.autograd.graph.saved_tensors_hooks(noting, noting):
        packed = weight * new()  # noqa: F841
    recomputed = checkpoint(lambda x: noting(x * weight).sin(), new(), use_reentrant=False)  # noqa: F841
    sparse = torch.ones(2).to_sparse()  # noqa: F841
    function_mode = type("Mode", (torch.overrides.TorchFunctionMode,), {"__torch_function__": run})
    dispatch_mode = type("Mode", (TorchDispatchMode,), {"__torch_dispatch__": run})
    with function_mode(), dispatch_mode():
        calls.clear()
        search = blocks.search()
        assert not calls
    assert set(by_path(search)) == {"overriding", "wrapper.inner", "packed", "recomputed"}


def test_odd_tensors_give_no_error_or_warning(capfd):
    blocks, weight = Blocks(), torch.ones(2, 2, requires_grad=True)
    freed = (weight * weight).sum()
    freed.backward()
    changed = weight.exp()
    changed.add_(1)
    odd = [freed, changed, torch.empty(0)]
    for make in (
        lambda: torch.empty(2, device="meta"),
        lambda: torch.eye(2).to_sparse_csr(),
        lambda: torch.eye(2).to_mkldnn(),
        lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)]),
        lambda: torch.nested.nested_tensor([torch.ones(1), torch.ones(2)], layout=torch.jagged),
        lambda: torch.quantize_per_tensor(torch.ones(2), 1.0, 0, torch.qint8),
        torch.nn.parameter.UninitializedParameter,
    ):
        # Not every release has every kind.
        with warnings.catch_warnings(), contextlib.suppress(AttributeError, RuntimeError):
            warnings.simplefilter("ignore")
            odd.append(make())
    sparse = torch.eye(3).to_sparse()
    blocks.storage(sparse._values())
    blocks[UNHELD] = 1  # Held by nothing, so that the graphs are followed too.
    capfd.readouterr()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = by_path(blocks.search())
    assert found["sparse"].bytes == 12
    assert not caught
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("limit", [{"seconds": 0.4}, {"memory": 1}])
def test_a_spent_budget_keeps_what_was_found_and_claims_nothing_of_the_rest(limit):
    blocks = Blocks({UNHELD: 1000})
    near = blocks.storage(torch.ones(2))  # noqa: F841
    crowd = [[[] for _ in range(400_000)]]  # noqa: F841
    start = time.monotonic()
    search = blocks.search(**limit)
    assert time.monotonic() - start < 2
    assert not search.is_complete
    assert [holder.path for holder in search.holders] == ["near"]
