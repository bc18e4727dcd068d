"""Epochs, phases and steps from Lightning and from Hugging Face's Trainer.

Both are watched where they dispatch their hooks. A callback of ours would not do: it would show in
checkpoints, and on old Lightning merely having an epoch-end hook keeps every step's outputs.
"""

from __future__ import annotations

from typing import Any, Callable

from .observe import Observer, Return
from .probe import BETWEEN_EPOCHS, NEXT_EPOCH, SAME_EPOCH, SIDE_STEP, TRAINING_STEP
from .progress import TRAIN, VALIDATION, Progress

EPOCH_END = "epoch_end"


class Loop:
    """One framework's loop. A phase lasts until the next begins, whatever the order of hooks."""

    def __init__(self, progress: Progress, source: str) -> None:
        self._progress = progress
        self._source = source
        self._is_fitting = False
        self.optimizer_has_stepped = False
        # They get the dispatcher's arguments.
        self.after_hook: list[Callable[[tuple[Any, ...]], None]] = []

    def begin_fit(self) -> None:
        self._is_fitting = self._progress.is_in_framework = True

    def begin_epoch(self) -> None:
        self._progress.enter(TRAIN, NEXT_EPOCH)
        if not self._progress.has_trained:
            self._progress.begin_training(TRAIN)
        self._progress.name_source("epochs", self._source)

    def begin_batch(self) -> None:
        self.optimizer_has_stepped = False
        if self._progress.phase == EPOCH_END:
            self._progress.revise(TRAIN, SAME_EPOCH)  # The validation was in mid-epoch.

    def end_batch(self) -> None:
        if self.optimizer_has_stepped:
            self.end_step()
        elif not self._progress.has_optimizer:
            self._progress.step(TRAINING_STEP, self._source)

    def end_step(self) -> None:
        self._progress.step(TRAINING_STEP, "optimizer")

    def begin_side(self, phase: str) -> None:
        progress = self._progress
        progress.is_in_framework = True
        progress.enter(phase, SAME_EPOCH if progress.has_trained else NEXT_EPOCH)
        if not progress.has_trained:
            progress.name_source("epochs", self._source)

    def end_side_step(self) -> None:
        self._progress.step(SIDE_STEP, self._source)

    def end_side(self) -> None:
        if self._is_fitting:
            self.end_epoch()
        else:
            self.end_fit()

    def end_epoch(self) -> None:
        if self._progress.phase != EPOCH_END:
            self._progress.enter(EPOCH_END, SAME_EPOCH)

    def end_fit(self) -> None:
        self._is_fitting = self._progress.is_in_framework = False
        self._progress.enter("", BETWEEN_EPOCHS)


class Dispatcher:
    """Calls the loop's methods around a function whose second argument is the name of a hook."""

    def __init__(
        self,
        loop: Loop,
        before: dict[str, Callable[[], None]],
        after: dict[str, Callable[[], None]],
    ) -> None:
        self._loop = loop
        self._before = before
        self._after = after

    def before(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        if len(arguments) > 1 and arguments[1] in self._before:
            self._before[arguments[1]]()

    def after(self, call: Return) -> None:
        if call.error is None and len(call.arguments) > 1 and call.arguments[1] in self._after:
            self._after[call.arguments[1]]()
            for hook in self._loop.after_hook:
                hook(call.arguments)


def watch_lightning(observer: Observer, loop: Loop) -> None:
    before: dict[str, Callable[[], None]] = {
        "on_train_start": loop.begin_fit,
        "on_train_epoch_start": loop.begin_epoch,
        "on_train_batch_start": loop.begin_batch,
        "on_train_epoch_end": loop.end_epoch,
        "on_train_end": loop.end_fit,
        "on_exception": loop.end_fit,
        "on_validation_start": lambda: loop.begin_side(VALIDATION),
        "on_test_start": lambda: loop.begin_side("test"),
        "on_predict_start": lambda: loop.begin_side("predict"),
    }
    after: dict[str, Callable[[], None]] = {"on_train_batch_end": loop.end_batch}
    for side in ("validation", "test", "predict"):
        after[f"on_{side}_batch_end"] = loop.end_side_step
        after[f"on_{side}_end"] = loop.end_side
    hooks = Dispatcher(loop, before, after)

    def watch_trainer(module: Any) -> None:
        # The first from 1.6 to 1.9, when the second lingered unused.
        is_recent = hasattr(module.Trainer, "_call_callback_hooks")
        name = "_call_callback_hooks" if is_recent else "call_hook"
        observer.watch(module.Trainer, name, hooks.before, hooks.after)
        if not is_recent:  # 1.3 calls this one directly.
            observer.watch(module.Trainer, "on_train_epoch_end", lambda *_: loop.end_epoch())

    def watch_calls(module: Any) -> None:  # From 2.0.
        observer.watch(module, "_call_callback_hooks", hooks.before, hooks.after)

    for package in ("pytorch_lightning", "lightning.pytorch"):
        observer.when_imported(f"{package}.trainer.trainer", watch_trainer)
        observer.when_imported(f"{package}.trainer.call", watch_calls)


def watch_hugging_face(observer: Observer, loop: Loop) -> None:
    hooks = Dispatcher(
        loop,
        before={
            "on_train_begin": loop.begin_fit,
            "on_epoch_begin": loop.begin_epoch,
            "on_step_begin": loop.begin_batch,
            "on_epoch_end": loop.end_epoch,
            "on_train_end": loop.end_fit,
        },
        after={"on_step_end": loop.end_step, "on_prediction_step": loop.end_side_step},
    )

    def begin_evaluation(_arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        loop.begin_side("predict" if keywords.get("description") == "Prediction" else VALIDATION)

    def watch_callbacks(module: Any) -> None:
        observer.watch(module.CallbackHandler, "call_event", hooks.before, hooks.after)

    def watch_trainer(module: Any) -> None:
        for name in ("evaluation_loop", "prediction_loop"):
            observer.watch(module.Trainer, name, begin_evaluation, lambda _: loop.end_side())

    observer.when_imported("transformers.trainer_callback", watch_callbacks)
    observer.when_imported("transformers.trainer", watch_trainer)
