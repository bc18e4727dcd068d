"""Puts the hooks together."""

from __future__ import annotations

import atexit
import os
import sys
from functools import partial
from typing import Any, Callable

from .backward import Backward
from .explain import Explainer
from .frameworks import Loop, watch_hugging_face, watch_lightning
from .labels import Labels
from .loaders import Loaders
from .models import Models
from .observe import Observer, guarded
from .optimizers import Optimizers
from .passes import Passes
from .probe import Probe
from .progress import Progress
from .replays import Replays
from .signals import Signals
from .turns import Turns
from .workers import Worker, name_helpers


def install(probe: Probe, package: str, load: Callable[[str], Any]) -> None:
    """`package` is the folder of `peakgate`, and `load` gets a further module of the hooks."""
    if not probe.start_sites():
        probe.note("no python sites", "")
    observer = Observer(probe, package)
    signals = Signals(observer)
    progress = Progress(probe, Labels(observer, probe))
    passes = Passes(progress)
    loaders = Loaders(observer, progress, passes)
    replays = Replays(observer)
    models = Models(observer, progress, passes, replays)
    explainer = Explainer(observer, progress, package, load)
    lightning = Loop(progress, "Lightning")
    optimizers_turns = Turns(probe, of_models=False)

    def after_optimizer_step(optimizer: object) -> None:
        lightning.optimizer_has_stepped = True
        if progress.is_plain:
            for _ in range(optimizers_turns.take(optimizer)):
                passes.trained("optimizer")

    def after_fork() -> None:
        has_optimizer = progress.has_optimizer
        for part in (progress, passes, loaders):
            part.reset()
        progress.has_optimizer = has_optimizer
        explainer.restart()

    Optimizers(observer, signals, progress, partial(replays.now_or_at_replay, after_optimizer_step))
    Backward(observer, progress, passes, replays)
    Worker(observer, progress, on_start=models.stop)
    name_helpers(observer, probe)
    watch_lightning(observer, lightning)
    hugging_face = Loop(progress, "Trainer")
    watch_hugging_face(observer, hugging_face)
    observer.when_imported("torch", lambda _: probe.end_loading())
    # ci/cost leaves the values out, to time only what would run on a card.
    if "PEAKGATE_VIRTUAL_GPU" in os.environ and "PEAKGATE_NO_VALUES" not in os.environ:
        load("values").watch_values(observer, probe, load)
    if "PEAKGATE_TRIAL" in os.environ:
        early = load("early_validation").EarlyValidation(progress)
        loaders.before_training_batch.append(early.end_pass)
        lightning.after_hook.append(early.ask_lightning)
        hugging_face.after_hook.append(early.ask_hugging_face)
    if "PEAKGATE_ALONE" in os.environ:
        load("lone_rank").stand_alone(observer, probe)
    sys._peakgate_progress = progress  # type: ignore[attr-defined]  # For the pytest plugin.
    sys._peakgate_mark_v1 = signals.make(progress.mark)  # type: ignore[attr-defined]
    os.register_at_fork(after_in_child=after_fork)
    atexit.register(guarded, probe, progress.finish)
