"""Steps for a loop that updates its parameters by hand: its calls of backward."""

from __future__ import annotations

from typing import Any

from .observe import Observer, Return
from .passes import Passes
from .progress import Progress
from .replays import Replays

# A program may try a gradient or two before it makes its optimizer.
TRIAL_CALLS = 2


class Backward:
    def __init__(
        self, observer: Observer, progress: Progress, passes: Passes, replays: Replays
    ) -> None:
        self._observer = observer
        self._progress = progress
        self._passes = passes
        self._replays = replays
        self._calls = 0
        self._open: list[bool] = []  # Whether each call that is under way fills in `grad`.
        self._autograd: Any = None
        self._name = "_engine_run_backward"
        observer.when_imported("torch.autograd", self._watch)

    def _watch(self, autograd: Any) -> None:
        """The compiler knows `backward` by its identity, but never looks inside it."""
        self._autograd = autograd
        if not hasattr(autograd, self._name):
            self._name = "backward"
            self._observer.when_tracing.append(self._unwatch)
        self._observer.watch(autograd, self._name, self._enter, self._leave)

    def _unwatch(self) -> None:
        self._observer.unwatch(self._autograd, self._name)

    def _enter(self, _arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self._open.append(keywords.get("accumulate_grad", True))

    def _leave(self, call: Return) -> None:
        """Gradient checkpointing calls backward again from inside."""
        fills_grad = self._open.pop()
        if self._progress.has_optimizer:
            self._unwatch()
        elif call.error is None and fills_grad and not self._open:
            self._replays.now_or_at_replay(self._count, self)

    def _count(self, _subject: object) -> None:
        if self._progress.is_plain and not self._progress.has_optimizer:
            self._calls += 1
            # With a loader, the first batch already tells training from inference.
            if self._calls > TRIAL_CALLS or self._passes.is_in_trial or self._progress.has_trained:
                self._passes.trained("backward")
