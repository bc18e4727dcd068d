"""Steps for an inference loop that has no loader: the calls of its outermost module."""

from __future__ import annotations

import threading
from typing import Any

from .facts import describe_batch
from .observe import Observer, Return
from .passes import Passes
from .probe import NEXT_EPOCH, SAME_EPOCH, SIDE_STEP
from .progress import INFERENCE, Progress
from .replays import Replays
from .turns import Turns


class Models:
    """Watches every module's call, until training begins or the compiler would see it.

    A forward hook would not do: it sends each call down another path of PyTorch's, which shows in
    tracebacks and in the lines that warnings blame.
    """

    def __init__(
        self, observer: Observer, progress: Progress, passes: Passes, replays: Replays
    ) -> None:
        self._observer = observer
        self._progress = progress
        self._passes = passes
        self._replays = replays
        self._turns = Turns(progress.probe, of_models=True)
        self._thread = threading.local()
        self._base: Any = None
        self._method = "_call_impl"
        self._is_stopped = False
        self._pauses = 0
        self._input_noted: set[bool] = set()  # Before there was an optimizer, and after.
        observer.when_imported("torch.nn.modules.module", self._watch_base_class)
        # The compiler remembers the method as it is imported. An export leaves no code that runs.
        observer.around_import("torch._dynamo", self._pause, self._resume)
        observer.when_imported("torch.export._trace", self._watch_export)
        observer.when_imported("torch._dynamo.eval_frame", self._watch_compiler)
        observer.when_tracing.append(self._stop_unless_paused)
        progress.when_first_training.append(self.stop)

    def stop(self, *_call: object) -> None:
        self._is_stopped = True
        self._update()

    def _stop_unless_paused(self) -> None:
        if self._pauses == 0:
            self.stop()

    def _pause(self, *_call: object) -> None:
        self._pauses += 1
        self._update()

    def _resume(self, *_call: object) -> None:
        self._pauses -= 1
        self._update()

    def _update(self) -> None:
        if self._is_stopped or self._pauses > 0:
            self._observer.unwatch(self._base, self._method)
        else:
            self._observer.watch(self._base, self._method, self._enter, self._leave)

    def _watch_base_class(self, module: Any) -> None:
        self._base = module.Module
        if not hasattr(self._base, "_wrapped_call_impl"):
            self._method = "__call__"
        self._observer.watch(self._base, "compile", before=self.stop)
        self._update()

    def _watch_export(self, module: Any) -> None:
        self._observer.watch(module, "_export", self._pause, self._resume)

    def _watch_compiler(self, module: Any) -> None:
        self._observer.watch(module.OptimizedModule, "__call__", self._enter, self._leave)
        self._observer.watch(module._TorchDynamoContext, "__call__", before=self._stop_for_class)

    def _stop_for_class(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        """A class that is compiled as a whole takes a copy of the method."""
        if isinstance(arguments[-1], type):
            self.stop()

    def _enter(self, _arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        self._thread.depth = getattr(self._thread, "depth", 0) + 1

    def _leave(self, call: Return) -> None:
        self._thread.depth -= 1
        if call.error is None and self._is_only_source():
            self._note_input(call.arguments[1:])
            self._replays.now_or_at_replay(self._end_step, call.arguments[0])

    def _note_input(self, inputs: object) -> None:
        if self._progress.has_optimizer not in self._input_noted:
            self._input_noted.add(self._progress.has_optimizer)
            self._progress.probe.note("model input", describe_batch(inputs))
            self._progress.labels.note_inputs(inputs)

    def _is_only_source(self) -> bool:
        if getattr(self._thread, "depth", 0) > 0:
            return False
        progress = self._progress
        return progress.is_plain and not (progress.has_trained or self._passes.is_in_trial)

    def _end_step(self, model: object) -> None:
        progress = self._progress
        for _ in range(self._turns.take(model) if self._is_only_source() else 0):
            progress.step(SIDE_STEP, "model calls")
            if progress.phase != INFERENCE:
                progress.enter(INFERENCE, NEXT_EPOCH if progress.phase is None else SAME_EPOCH)
