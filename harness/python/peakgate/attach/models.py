"""Steps for an inference loop that has no loader: the calls of its outermost module."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from .observe import Observer, Return, guarded
from .passes import Passes
from .probe import NEXT_EPOCH, SAME_EPOCH, SIDE_STEP
from .progress import INFERENCE, Progress


class Models:
    """The hook costs a little at every module's call, so it goes as soon as training begins."""

    def __init__(self, observer: Observer, progress: Progress, passes: Passes) -> None:
        self._observer = observer
        self._progress = progress
        self._passes = passes
        self._hook: Any = None
        observer.when_imported("torch.nn.modules.module", self._add_hook)
        # torch.compile would trace the hook, and warns of it. Its modules are watched instead.
        observer.when_imported("torch._dynamo.eval_frame", self._watch_compiled_modules)
        observer.when_imported("torch._dynamo.output_graph", self._watch_compiler)
        progress.when_first_training.append(self.remove_hook)

    def remove_hook(self, *_call: object) -> None:
        if self._hook is not None:
            self._hook.remove()
            self._hook = None

    def _add_hook(self, module: Any) -> None:
        self._hook = module.register_module_forward_hook(self._after_forward)

    def _watch_compiled_modules(self, module: Any) -> None:
        self._observer.watch(
            module.OptimizedModule, "__call__", self.remove_hook, self._after_compiled
        )

    def _watch_compiler(self, module: Any) -> None:
        self._observer.watch(module.OutputGraph, "__init__", before=self.remove_hook)

    def _after_forward(self, model: object, _inputs: object, _output: object) -> None:
        if self._is_only_source() and not is_inside_another_module():
            guarded(self._progress.probe, self._end_step, model)

    def _after_compiled(self, call: Return) -> None:
        if call.error is None and self._is_only_source():
            self._end_step(call.arguments[0])

    def _is_only_source(self) -> bool:
        progress = self._progress
        has_better = progress.has_trained or self._passes.is_in_trial
        return progress.is_plain and not has_better

    def _end_step(self, model: object) -> None:
        progress = self._progress
        if not progress.probe.ends_iteration(model, True):
            return
        progress.step(SIDE_STEP, "model calls")
        if progress.phase != INFERENCE:
            progress.enter(INFERENCE, NEXT_EPOCH if progress.phase is None else SAME_EPOCH)


def is_inside_another_module() -> bool:
    calls = 0
    frame: FrameType | None = sys._getframe()
    while frame is not None and calls < 2:
        calls += frame.f_code.co_name == "_call_impl"
        frame = frame.f_back
    return calls > 1
