"""Inside a child process. In a DataLoader's worker each pass is an epoch, and each batch a step."""

from __future__ import annotations

import sys
from types import FrameType, FunctionType
from typing import Any, Callable

from .facts import plain
from .observe import Observer, Return
from .probe import LOAD_STEP, NEXT_EPOCH, Probe
from .progress import Progress


class Worker:
    def __init__(
        self, observer: Observer, progress: Progress, on_start: Callable[[], None]
    ) -> None:
        self._observer = observer
        self._progress = progress
        self._on_start = on_start
        self._fetcher_id = 0
        observer.when_imported("torch.utils.data._utils.fetch", self._watch_fetchers)

    def _watch_fetchers(self, module: Any) -> None:
        self._observer.watch(module._BaseDatasetFetcher, "__init__", before=self._begin_pass)

    def _begin_pass(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        if not is_made_by_worker_loop():
            return
        progress = self._progress
        if not progress.is_worker:
            progress.is_worker = True
            progress.probe.become_worker()
            progress.probe.note("is worker", "")
            self._on_start()
            self._observer.watch(type(arguments[0]), "fetch", after=self._end_step)
        self._fetcher_id = id(arguments[0])
        progress.enter("load", NEXT_EPOCH)
        progress.name_source("epochs", "DataLoader")

    def _end_step(self, call: Return) -> None:
        if call.error is None and id(call.arguments[0]) == self._fetcher_id:
            self._progress.step(LOAD_STEP, "DataLoader")


def name_helpers(observer: Observer, probe: Probe) -> None:
    """A child of multiprocessing is called after the function that it runs, or its class."""

    def name(arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        target = vars(arguments[0]).get("_target")
        named = target if isinstance(target, FunctionType) else type(arguments[0])
        probe.name_function(plain(named.__name__))

    observer.when_imported(
        "multiprocessing.process",
        lambda module: observer.watch(module.BaseProcess, "_bootstrap", name),
    )


def is_made_by_worker_loop() -> bool:
    """As opposed to a loader with no workers, which a worker's dataset may have too."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_name != "create_fetcher":
        frame = frame.f_back
    caller = frame.f_back if frame is not None else None
    return caller is not None and caller.f_code.co_name == "_worker_loop"
