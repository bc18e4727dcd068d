"""The functions that the probe gives to the hooks. python_module.cpp defines them."""

from __future__ import annotations

from typing import Any, Callable, List, Protocol, Tuple

# EpochChange and StepKind in harness/probe/timeline.h.
SAME_EPOCH, NEXT_EPOCH, BETWEEN_EPOCHS = range(3)
TRAINING_STEP, PLAIN_TRAINING_STEP, SIDE_STEP, LOAD_STEP = range(4)

# The live blocks that have a site: the address, the bytes that it stands for, its stack's digest.
Blocks = List[Tuple[int, int, int]]


class Probe(Protocol):
    # As the methods of Timeline. The first two are true after a step, once --max-steps is reached.
    def mark(self, mark: int, name: str | None, /) -> int | None: ...
    def found_step(self, kind: int, /) -> int: ...
    def found_phase(self, name: str, epoch: int, /) -> None: ...
    def revise_phase(self, name: str, epoch: int, /) -> None: ...
    def revise_to_start(self, name: str | None, /) -> None: ...
    def expect_training(self) -> None: ...
    def end_loading(self) -> None: ...
    def begin_teardown(self) -> None: ...

    def note(self, key: str, value: str, /) -> None:
        """Records a fact. harness/runner/facts.h has the keys."""

    def ended_iterations(self, member: object, is_model: bool, starts_anew: bool, /) -> int:
        """As in harness/probe/lead.h. Optimizers and models take their turns apart."""

    def backward_calls(self) -> int:
        """How often autograd's engine has run."""

    def note_collection(self, moment: str, details: object, /) -> None:
        """As in harness/probe/python/python_garbage.h, and so is the next."""

    def own_heap(self) -> int: ...
    def name_function(self, name: str, /) -> None: ...

    def start_sites(self) -> int:
        """False if this interpreter's frames cannot be read."""

    def set_alarm(self, slot: int, samples: int, level: int, call: Callable[[], None], /) -> None:
        """As in harness/probe/alarm.h. `call` must be the same each time."""

    def call_with_blocks(self, slot: int, call: Callable[[Blocks], None], /) -> None:
        """What `call` allocates is not counted, and it cannot use the rest of the probe."""

    # As in harness/probe/hooks/mappings.h. A mapping is an address and a size.
    def become_worker(self) -> None: ...
    def begin_receiving(self) -> None: ...
    def end_receiving(self) -> list[tuple[int, int]]: ...
    def count_received(self, address: int, size: int, /) -> None: ...

    # As in harness/probe/device/pinned.h.
    def hold_pinned(self, ticket: int, /) -> None: ...
    def count_pinned(self, ticket: int, /) -> None: ...

    # The parts of observe.Observed that must not have a Python frame.
    call_observed: Callable[..., Any]
    bind_observed: Callable[..., Any]

    def as_method(self, function: Callable[..., Any], /) -> Any: ...

    # As in harness/probe/python/python_aside.h.
    def call_aside(self, set_compiler: Any, function: Callable[[], Any], /) -> Any: ...
    def make_kernel(self, begin: Callable[..., Any], set_compiler: Any, /) -> Any: ...
