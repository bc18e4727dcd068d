"""Tells when an optimizer has stepped."""

from __future__ import annotations

import threading
from typing import Any, Callable

from .observe import Observer, Return
from .progress import Progress


class Optimizers:
    def __init__(
        self, observer: Observer, progress: Progress, on_step: Callable[[object], None]
    ) -> None:
        self._observer = observer
        self._progress = progress
        self._on_step = on_step
        self._thread = threading.local()
        self._has_late_one = False
        observer.when_imported("torch.optim.optimizer", self._watch_base_class)
        for module in ("torch.amp.grad_scaler", "torch.cuda.amp.grad_scaler"):
            observer.when_imported(module, self._watch_scaler)

    def _watch_base_class(self, module: Any) -> None:
        for method in ("__init__", "__setstate__"):
            self._observer.watch(module.Optimizer, method, before=self._watch_own_class)

    def _watch_own_class(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        """Just before torch wraps `step`, so that ours lies beneath what torch.compile unwraps."""
        if self._progress.has_trained and not self._has_late_one:
            self._has_late_one = True
            self._progress.probe.note("late optimizer", "")
        self._progress.has_optimizer = True
        self._progress.probe.expect_training()
        self._observer.watch(
            type(arguments[0]), "step", self._enter, lambda call: self._leave(call, 0)
        )

    def _watch_scaler(self, module: Any) -> None:
        """A scaler skips the step after an overflow, and the count must not depend on that."""
        self._observer.watch(
            module.GradScaler, "step", self._enter, lambda call: self._leave(call, 1)
        )

    def _enter(self, _arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        self._thread.depth = getattr(self._thread, "depth", 0) + 1

    def _leave(self, call: Return, optimizer_at: int) -> None:
        self._thread.depth -= 1
        if self._thread.depth == 0 and call.error is None:
            self._on_step(call.arguments[min(optimizer_at, len(call.arguments) - 1)])
