"""Watches DataLoaders' iterators: their passes, their workers, and their batches' memory."""

from __future__ import annotations

import itertools
import threading
import weakref
from typing import Any, Callable

from .facts import describe_batch
from .observe import Observer, Return
from .passes import Pass, Passes
from .probe import Probe
from .progress import Progress

MOST_WAITING = 1024  # A pass that is broken off never asks for its last tickets.


class Reader:
    """What is known of one iterator. With persistent workers it makes many passes."""

    def __init__(self, number: int, watcher: weakref.ref[Any]) -> None:
        self.number = number
        self.watcher = watcher
        self.current = Pass()
        self.has_trained = False
        self.has_given_batch = False
        # The mappings and the ticket of each batch, until it is handed over.
        self.received: dict[int, tuple[list[tuple[int, int]], int]] = {}


class Loaders:
    def __init__(self, observer: Observer, progress: Progress, passes: Passes) -> None:
        self._observer = observer
        self._progress = progress
        self._probe = progress.probe
        self._passes = passes
        self.before_training_batch: list[Callable[[Any], None]] = []  # They get the iterator.
        # As a hook, since an iterator may die under a compiled function.
        self._when_gone = observer.observed(id, self._forget)
        self.reset()
        observer.when_imported("torch.utils.data.dataloader", self._watch_iterators)
        self._pinned = PinnedBatches(observer, self._probe)
        progress.after_training_step.append(self._note_training_readers)

    def reset(self) -> None:
        self._readers: dict[int, Reader] = {}  # By the iterator's id.
        self._count = 0
        self._depth = 0  # A dataset may read from a loader of its own.
        self._latest: Reader | None = None

    def _watch_iterators(self, module: Any) -> None:
        watch = self._observer.watch
        watch(module._BaseDataLoaderIter, "__next__", self._before_next, self._after_next)
        watch(module._MultiProcessingDataLoaderIter, "_get_data", self._before_get, self._after_get)

    def _reader_of(self, iterator: Any) -> Reader:
        key = id(iterator)
        if key not in self._readers:
            watcher = weakref.ref(iterator, self._when_gone)
            self._readers[key] = Reader(self._count, watcher)
            for index, worker in enumerate(vars(iterator).get("_workers", ())):
                place = f"{worker.pid} {self._count} {index} {iterator._prefetch_factor}"
                self._probe.note("worker", place)
            self._count += 1
        return self._readers[key]

    def _forget(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        for key, reader in list(self._readers.items()):
            if reader.watcher is arguments[0]:
                del self._readers[key]
                if self._progress.is_plain:
                    self._passes.close(reader.current, is_exhausted=False)

    def _before_next(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        iterator = arguments[0]
        reader = self._latest = self._reader_of(iterator)
        # When another thread reads ahead is a matter of timing.
        if not self._progress.in_loop_thread:
            return
        if self._depth == 0 and self._progress.is_plain:
            if iterator._num_yielded == 0 and reader.current.batches > 0:
                self._passes.close(reader.current, is_exhausted=False)
                reader.current = Pass()
            if reader.current.is_open:
                self._passes.before_batch(reader.current)
        if self._depth == 0 and reader.has_trained:
            for hook in self.before_training_batch:
                hook(iterator)
        self._depth += 1

    def _after_next(self, call: Return) -> None:
        if not self._progress.in_loop_thread:
            return
        self._depth -= 1
        iterator = call.arguments[0]
        reader = self._reader_of(iterator)
        if call.error is None:
            if not reader.has_given_batch and not self._progress.has_trained:
                reader.has_given_batch = True
                self._probe.note("batch", f"{reader.number} {describe_batch(call.value)}")
            for index in [i for i in reader.received if i not in iterator._task_info]:
                mappings, ticket = reader.received.pop(index)
                for address, size in mappings:
                    self._probe.count_received(address, size)
                if ticket:
                    self._probe.count_pinned(ticket)
        if self._depth > 0 or not self._progress.is_plain:
            return
        if call.error is None:
            self._passes.after_batch(reader.current)
        elif issubclass(call.error, StopIteration):
            self._passes.close(reader.current, is_exhausted=True)

    def _before_get(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        if self._progress.in_loop_thread:
            self._probe.begin_receiving()

    def _after_get(self, call: Return) -> None:
        if not self._progress.in_loop_thread:
            return
        mappings = self._probe.end_receiving()
        reader = self._readers.get(id(call.arguments[0]))
        if reader is None or call.error is not None:
            return
        ticket = self._pinned.ticket_of(call.value[1])
        if self._depth == 0:
            reader.received.clear()  # A new pass is draining what the last one left.
        elif mappings or ticket:
            reader.received[call.value[0]] = mappings, ticket

    def _note_training_readers(self) -> None:
        reader = self._latest
        if reader is not None and not reader.has_trained:
            reader.has_trained = True
            self._probe.note("trained on", str(reader.number))


class PinnedBatches:
    """Gives a ticket to each batch that is pinned ahead, as harness/probe/device/pinned.h needs."""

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
