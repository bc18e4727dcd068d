"""Steps for a loop that updates its parameters by hand: its calls of backward."""

from __future__ import annotations

from typing import Any

from .observe import Observer, Return
from .passes import Passes
from .progress import Progress, in_main_thread

# A program may try a gradient or two before it makes its optimizer.
TRIAL_CALLS = 2


class Backward:
    def __init__(self, observer: Observer, progress: Progress, passes: Passes) -> None:
        self._observer = observer
        self._progress = progress
        self._passes = passes
        self._calls = 0
        self._autograd: Any = None
        observer.when_imported("torch.autograd", self._watch)
        # The compiler knows the function by its identity.
        observer.when_imported("torch._dynamo", lambda _: self._unwatch())

    def _watch(self, autograd: Any) -> None:
        self._autograd = autograd
        self._observer.watch(autograd, "backward", after=self._after_backward)

    def _unwatch(self) -> None:
        self._observer.unwatch(self._autograd, "backward")

    def _after_backward(self, call: Return) -> None:
        if self._progress.has_optimizer:
            self._unwatch()
        elif call.error is None and self._progress.is_plain and in_main_thread():
            self._calls += 1
            # With a loader, the first batch already tells training from inference.
            if self._calls > TRIAL_CALLS or self._passes.is_in_trial or self._progress.has_trained:
                self._passes.trained("backward")
