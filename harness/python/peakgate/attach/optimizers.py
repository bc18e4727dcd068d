"""Tells when an optimizer has stepped."""

from __future__ import annotations

import threading
from typing import Any, Callable

from . import step_signal
from .observe import Observer, Return
from .progress import Progress
from .signals import Signals

DEEPSPEED = "deepspeed.runtime.engine"


def first_parameter(optimizer: object) -> int:
    """Its id. A weak reference would make torch.utils.swap_tensors refuse the parameter."""
    groups = getattr(optimizer, "__dict__", {}).get("param_groups")
    for group in groups if type(groups) is list else ():
        parameters = dict.get(group, "params") if isinstance(group, dict) else None
        if type(parameters) is list and parameters:
            return id(parameters[0])
    return 0


class Optimizers:
    def __init__(
        self,
        observer: Observer,
        signals: Signals,
        progress: Progress,
        on_step: Callable[[object], None],
    ) -> None:
        self._observer = observer
        self._signals = signals
        self._progress = progress
        self._on_step = on_step
        self._thread = threading.local()
        self._has_late_one = False
        self._latest = (0, 0)  # The id of the optimizer that stepped, and the calls of backward.
        self._parts: set[int] = set()  # The first parameter of each part of that step.
        self._most_states: dict[int, int] = {}  # By the optimizer's id.
        observer.when_imported("torch.optim.optimizer", self._watch_base_class)
        for module in ("torch.amp.grad_scaler", "torch.cuda.amp.grad_scaler"):
            observer.when_imported(module, self._watch_scaler)
        observer.when_imported(DEEPSPEED, self._watch_deepspeed)
        observer.when_imported("torch.distributed.checkpoint.state_dict", self._watch_checkpoints)

    def _watch_base_class(self, module: Any) -> None:
        base = module.Optimizer
        if step_signal.is_available(base):
            step_signal.watch_making(self._observer, base, self._note_optimizer)
            step_signal.watch_steps(self._signals, base, self._after_step)
        else:
            for method in ("__init__", "__setstate__"):
                self._observer.watch(base, method, before=self._watch_own_class)

    def _watch_own_class(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        """Just before torch wraps `step`, so that ours lies beneath what torch.compile unwraps."""
        self._note_optimizer(arguments[0])
        self._observer.watch(type(arguments[0]), "step", self._enter, self._leave_own_step)

    def _note_optimizer(self, _optimizer: object) -> None:
        if self._progress.has_trained and not self._has_late_one:
            self._has_late_one = True
            self._progress.probe.note("late optimizer", "")
        self._progress.note_optimizer()
        self._progress.probe.expect_training()

    def _watch_scaler(self, module: Any) -> None:
        """A scaler skips the step after an overflow, and the count must not depend on that."""
        # The compiler stops at `step`, and so never meets what that calls.
        name = "_maybe_opt_step" if hasattr(module.GradScaler, "_maybe_opt_step") else "step"
        self._observer.watch(
            module.GradScaler, name, self._enter, lambda call: self._leave_as_step(call, 1)
        )

    def _watch_deepspeed(self, module: Any) -> None:
        """It too skips a step after an overflow, and some releases take one as they set up."""
        engine, watch = module.DeepSpeedEngine, self._observer.watch
        watch(engine, "_take_model_step", self._enter, lambda call: self._leave_as_step(call, 0))
        watch(engine, "_configure_optimizer", self._enter, self._leave)

    def _watch_checkpoints(self, module: Any) -> None:
        """It makes an optimizer's state by a step that changes nothing."""
        self._observer.watch(module, "_init_optim_state", self._enter, self._leave)

    @property
    def _depth(self) -> int:
        """How many of the calls are open inside which an optimizer's own step does not count."""
        return getattr(self._thread, "depth", 0)

    def _enter(self, _arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        self._thread.depth = self._depth + 1

    def _leave(self, _call: Return) -> None:
        self._thread.depth -= 1

    def _leave_as_step(self, call: Return, optimizer_at: int) -> None:
        self._leave(call)
        if self._depth == 0 and call.error is None:
            self._on_step(call.arguments[min(optimizer_at, len(call.arguments) - 1)])

    def _leave_own_step(self, call: Return) -> None:
        self._leave(call)
        if call.error is None:
            self._after_step(call.arguments[0], False, False)

    def _after_step(self, optimizer: object, is_inner: bool, is_compiled: bool) -> None:
        self._note_new_states(optimizer, is_compiled)
        if not is_inner and self._depth == 0 and not self._is_further_part(optimizer):
            self._on_step(optimizer)

    def _is_further_part(self, optimizer: object) -> bool:
        """A sharded optimizer steps on one group after another, with no new gradients between."""
        latest = id(optimizer), self._progress.probe.backward_calls()
        part = first_parameter(optimizer)
        is_further = latest == self._latest and part not in self._parts
        if not is_further:
            self._latest = latest
            self._parts.clear()
        self._parts.add(part)
        return is_further

    def _note_new_states(self, optimizer: object, is_compiled: bool) -> None:
        """Tells of each parameter that gets its state after the optimizer's first step."""
        state = getattr(optimizer, "__dict__", {}).get("state")
        if not isinstance(state, dict) or self._has_late_one:
            return
        count = dict.__len__(state)
        if count == 0 and is_compiled:
            return  # Compiled code stores the first states only after the signal.
        most = self._most_states.setdefault(id(optimizer), count)
        if count > most:
            self._most_states[id(optimizer)] = count
            self._progress.probe.note("new states", str(count - most))
