"""Lets one process be one rank of many, for --world-size. docs/fit.md says what it is sent.

On a virtual GPU the program keeps NCCL, whose stand-in answers for the other ranks. Every other
backend would wait for them, and gives way to PyTorch's fake one, which sends nothing.
"""

from __future__ import annotations

import functools
import inspect
import os
from importlib import import_module
from types import SimpleNamespace
from typing import Any, Callable

from .observe import Observer
from .probe import Probe

NCCL_ID_BYTES = 128


def stand_alone(observer: Observer, probe: Probe) -> None:
    rank, size = map(int, os.environ["PEAKGATE_ALONE"].split())
    stores = []  # PyTorch would let a Python store's own methods go.

    def adapt(groups: Any) -> None:
        def join(given: dict[str, Any]) -> None:
            asked = [
                given[key] if given.get(key, -1) != -1 else int(os.environ.get(key.upper(), own))
                for key, own in (("rank", rank), ("world_size", size))
            ]
            if asked != [rank, size]:
                raise RuntimeError(
                    f"peakgate runs this process as rank {rank} of {size}, and it asks to be rank "
                    f"{asked[0]} of {asked[1]}; give the script itself, with no launcher, and "
                    "let it read RANK and WORLD_SIZE"
                )
            import_module("torch.testing._internal.distributed.fake_pg")
            stores.append(lone_store(groups.Store))
            given.update(init_method=None, store=stores[-1], rank=rank, world_size=size)
            # Groups would be split from this one, by asking all ranks.
            given.pop("device_id", None)
            probe.note("joined alone", "")

        def choose_backend(given: dict[str, Any]) -> None:
            given["backend"] = backend_for(given["backend"])

        def refuse_objects(_given: dict[str, Any]) -> None:
            raise RuntimeError(
                f"peakgate runs rank {rank} alone, so no other rank can send it objects; in a "
                "pipeline, give each stage its input_args and output_args"
            )

        change_arguments(groups, "init_process_group", join)
        change_arguments(groups, "_new_process_group_helper", choose_backend)
        change_arguments(groups, "recv_object_list", refuse_objects)
        broadcast = groups.broadcast_object_list

        @functools.wraps(broadcast)
        def keep_own_objects(*_arguments: Any, **_keywords: Any) -> None:
            pass

        groups.broadcast_object_list = keep_own_objects

    observer.when_imported("torch.distributed.distributed_c10d", adapt)
    observer.when_imported("torch.distributed.pipelining.schedules", skip_vote)
    observer.when_imported(
        "torch.nn.parallel.distributed",
        lambda module: observer.watch(
            module.DistributedDataParallel, "_pre_forward", keep_gradients
        ),
    )


def skip_vote(schedules: Any) -> None:
    """A pipeline's stages vote on whether all know their shapes, unless the group is fake."""
    own = {**vars(schedules.dist), "get_backend": lambda *_: "fake"}
    schedules.dist = SimpleNamespace(**own)


def keep_gradients(arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
    """DDP needs a result of its reduction, and the fake backend gives none."""
    model = arguments[0]
    if (
        import_module("torch.distributed").get_backend(model.process_group) == "fake"
        and not model._comm_hooks
    ):
        hooks = import_module("torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks")
        model.register_comm_hook(None, hooks.noop_hook)


def change_arguments(module: Any, name: str, change: Callable[[dict[str, Any]], None]) -> None:
    function = getattr(module, name, None)
    if function is None:
        return

    @functools.wraps(function)
    def changed(*arguments: Any, **keywords: Any) -> Any:
        given = inspect.signature(function).bind(*arguments, **keywords).arguments
        change(given)
        return function(**given)

    setattr(module, name, changed)


def backend_for(asked: object) -> str:
    """`asked` is one backend, or one for each type of device, as in cpu:gloo,cuda:nccl."""
    if "PEAKGATE_VIRTUAL_GPU" not in os.environ or not any(
        word in str(asked) for word in ("nccl", "undefined")
    ):
        return "fake"
    return "nccl" if asked == "nccl" else "cpu:fake,cuda:nccl"


def lone_store(base: Any) -> Any:
    """It never waits. What no rank has set reads as zeros, as many as NCCL's id has."""
    values: dict[str, bytes] = {}

    def put(_self: object, key: str, value: str | bytes) -> None:
        values[key] = value.encode() if isinstance(value, str) else value

    def add(self: object, key: str, amount: int) -> int:
        put(self, key, str(int(values.get(key, 0)) + amount))
        return int(values[key])

    methods = {
        "set": put,
        "add": add,
        "get": lambda _, key: values.get(key, bytes(NCCL_ID_BYTES)),
        "check": lambda _, keys: all(key in values for key in keys),
        "wait": lambda *_: None,
        "clone": lambda self: self,
        "delete_key": lambda _, key: values.pop(key, None) is not None,
        "num_keys": lambda _: len(values),
    }
    return type("LoneStore", (base,), methods)()
