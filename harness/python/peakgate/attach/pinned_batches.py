"""Gives a ticket to each batch that a loader pins ahead, as harness/probe/device/pinned.h needs."""

from __future__ import annotations

import itertools
import threading
from typing import Any

from .observe import Observer, Return
from .probe import Probe

MOST_WAITING = 1024  # A pass that is broken off never asks for its last tickets.


class PinnedBatches:
    def __init__(self, observer: Observer, probe: Probe) -> None:
        self._observer = observer
        self._probe = probe
        self._numbers = itertools.count(1)
        self._tickets: dict[int, int] = {}  # By the batch's id.
        self._thread = threading.local()  # A pinning thread's `depth` and `ticket`.
        observer.when_imported("torch.utils.data._utils.pin_memory", self._watch)

    def ticket_of(self, batch: object) -> int:
        """0 for one that was not pinned ahead."""
        return self._tickets.pop(id(batch), 0)

    def _watch(self, module: Any) -> None:
        self._observer.watch(module, "_pin_memory_loop", self._before_loop)
        self._observer.watch(module, "pin_memory", self._before_pinning, self._after_pinning)

    def _before_loop(self, _arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        self._thread.depth = 0

    def _before_pinning(self, _arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        thread = self._thread
        if not hasattr(thread, "depth"):
            return
        thread.depth += 1  # It calls itself for each part of a batch.
        if thread.depth == 1:
            thread.ticket = next(self._numbers)
            self._probe.hold_pinned(thread.ticket)

    def _after_pinning(self, call: Return) -> None:
        thread = self._thread
        if not hasattr(thread, "depth"):
            return
        thread.depth -= 1
        if thread.depth == 0:
            if len(self._tickets) >= MOST_WAITING:
                self._tickets.clear()
            self._tickets[id(call.value)] = thread.ticket
