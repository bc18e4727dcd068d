"""Puts the hooks together."""

from __future__ import annotations

import atexit
import os
import sys
from typing import Any, Callable

from .backward import Backward
from .explain import Explainer
from .frameworks import Loop, watch_hugging_face, watch_lightning
from .loaders import Loaders
from .models import Models
from .observe import Observer, guarded
from .optimizers import Optimizers
from .passes import Passes
from .probe import Probe
from .progress import Progress
from .workers import Worker


def install(probe: Probe, package: str, load: Callable[[str], Any]) -> None:
    """`package` is the folder of `peakgate`, and `load` gets a further module of the hooks."""
    if not probe.start_sites():
        probe.note("no python sites", "")
    observer = Observer(probe, package)
    progress = Progress(probe)
    passes = Passes(progress)
    loaders = Loaders(observer, progress, passes)
    models = Models(observer, progress, passes)
    explainer = Explainer(progress, package, load)
    lightning = Loop(progress, "Lightning")

    def after_optimizer_step(optimizer: object) -> None:
        lightning.optimizer_has_stepped = True
        if progress.is_plain and probe.ends_iteration(optimizer, False):
            passes.trained("optimizer")

    def after_fork() -> None:
        has_optimizer = progress.has_optimizer
        for part in (progress, passes, loaders):
            part.reset()
        progress.has_optimizer = has_optimizer
        explainer.restart()

    Optimizers(observer, progress, after_optimizer_step)
    Backward(observer, progress, passes)
    Worker(observer, progress, on_start=models.remove_hook)
    watch_lightning(observer, lightning)
    watch_hugging_face(observer, Loop(progress, "Trainer"))
    observer.when_imported("torch", lambda _: probe.end_loading())
    sys._peakgate_mark_v1 = progress.mark  # type: ignore[attr-defined]
    os.register_at_fork(after_in_child=after_fork)
    atexit.register(guarded, probe, progress.finish)
