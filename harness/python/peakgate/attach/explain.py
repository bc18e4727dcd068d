"""In the extra run of --explain: finds who holds memory, at the moments that the runner asks for.

PEAKGATE_EXPLAIN has a line of numbers for each question: whether it is about a loader's worker,
whether it is about the heap, the pool's slot, the samples and the level to wait for, and the
digests of the stacks that allocated. Each answer is a fact.
"""

from __future__ import annotations

import gc
import os
import sys
from functools import partial
from typing import Any, Callable, NamedTuple

from .observe import Observer
from .probe import Blocks
from .progress import INFERENCE, VALIDATION, Progress

SECONDS = 30.0
MEMORY = 1 << 30
MOST_HOLDERS = 3
FACT_BYTES = 200


class Question(NamedTuple):
    number: int
    is_about_worker: int
    is_heap: int
    slot: int
    samples: int
    level: int
    digests: frozenset[int]

    @property
    def is_tensor_peak(self) -> bool:
        return self.level > 0 and not self.is_heap

    @property
    def near_samples(self) -> int:
        """A worker may be ended before its last samples."""
        return (self.samples + 1) // 2 if self.is_about_worker and not self.level else self.samples


def read_questions() -> list[Question]:
    questions = []
    for number, line in enumerate(os.environ.get("PEAKGATE_EXPLAIN", "").splitlines()):
        worker, heap, slot, samples, level, *digests = map(int, line.split())
        questions.append(Question(number, worker, heap, slot, samples, level, frozenset(digests)))
    return sorted(questions, key=lambda question: (question.samples, question.level))


class Explainer:
    def __init__(
        self, observer: Observer, progress: Progress, package: str, load: Callable[[str], Any]
    ) -> None:
        self._progress = progress
        self._probe = progress.probe
        self._package = package
        self._all = read_questions()
        if not self._all:
            return
        # Now, since an alarm may ring in the middle of the program's own imports.
        self._holders = holders = load("holders")
        holders.watch_atexit()
        self._threads = holders.OtherThreads(
            self._probe, Explainer._on_alarm.__code__, lambda: self._is_searching
        )
        self._last_call = holders.LastCall(self._answer_early)
        if any(question.is_about_worker for question in self._all):
            self._last_call.watch(observer, SECONDS * (len(self._all) + 1))
        if any(question.is_tensor_peak for question in self._all):
            observer.when_imported(
                "torch.autograd",
                # Both `backward` and `grad` call it with their outputs, just before the pass.
                lambda module: observer.watch(module, "_make_grads", self._before_backward),
            )
        self.restart()

    def restart(self) -> None:
        if not self._all:
            return
        self._open = list(self._all)
        self._is_searching = False
        self._passes = 0
        self._saved = self._holders.SavedForBackward()
        self._threads.reset()
        self._last_call.reset()
        self._wait_for_next()

    def _wait_for_next(self) -> None:
        self._is_near = False
        self._threads.stop_at(marks=bool(self._open), returns=False)
        if self._open:
            question = self._open[0]
            self._probe.set_alarm(question.slot, question.near_samples, 0, self._on_alarm)

    def _on_alarm(self) -> None:
        """Each question takes two alarms: one as its moment comes near, and one at that moment."""
        if not self._open or self._is_searching:
            return
        question = self._open[0]
        is_for_us = question.is_about_worker == self._progress.is_worker
        if self._is_near or not is_for_us:
            del self._open[0]
            if is_for_us:
                self._search(question)
            self._wait_for_next()
            return
        self._is_near = True
        self._threads.stop_at(marks=True, returns=question.level > 0)
        if self._progress.is_worker:
            self._last_call.expect()
        self._probe.set_alarm(question.slot, question.samples, question.level, self._on_alarm)

    def _answer_early(self) -> None:
        """In a worker that ends. What has grown until now is still held, but a peak is not."""
        reached = self._open[0].samples if self._open and self._is_near else 0
        while self._open:
            question = self._open.pop(0)
            if question.is_about_worker and not question.level and question.near_samples <= reached:
                self._search(question)

    def _before_backward(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        """Python is read only after the pass, when what was saved for it is gone.

        Far from the peak ever fewer passes are looked at, since each look walks the whole graph.
        """
        self._passes += 1
        if self._is_near or self._passes & (self._passes - 1) == 0:
            for slot in {question.slot for question in self._open if question.is_tensor_peak}:
                self._probe.call_with_blocks(slot, partial(self._saved.note, arguments[0]))

    def _search(self, question: Question) -> None:
        facts: list[str] = []
        was_collecting = gc.isenabled()
        gc.disable()
        with self._last_call.put_off():
            self._is_searching = True
            try:
                self._probe.call_with_blocks(
                    question.slot, lambda blocks: facts.extend(self._answer(question, blocks))
                )
            except Exception as error:
                facts = [f"0 failed 0 0 {error!a}"]
            for fact in facts:
                self._note(question, fact)
            self._is_searching = False
        if was_collecting:
            gc.enable()

    def _answer(self, question: Question, blocks: Blocks) -> list[str]:
        frames = sys._current_frames()
        search = self._holders.find_holders(
            {address: size for address, size, digest in blocks if digest in question.digests},
            is_heap=bool(question.is_heap),
            block_bytes=self._probe.heap_block_bytes,
            frames=list(frames.values()),
            is_own=lambda file: file.startswith(self._package),
            seconds=SECONDS,
            memory=MEMORY,
        )
        holders = search.holders
        if question.is_tensor_peak:
            holders = self._holders.at_peak(
                holders,
                frames.get(self._threads.stopped) or sys._getframe(),
                self._saved.freed_bytes(question.digests, blocks),
                is_evaluation=self._progress.phase in (VALIDATION, INFERENCE, "test"),
            )
        facts = [
            f"{holder.bytes} {holder.mechanism} {holder.count} {holder.is_scalar:d} {holder.text}"
            for holder in holders[:MOST_HOLDERS]
        ]
        return facts if search.is_complete else [*facts, "0 incomplete 0 0"]

    def _note(self, question: Question, fact: str) -> None:
        """In pieces, since a fact is short and a path may be long."""
        text = fact.encode(errors="replace").decode().replace("\0", "?")
        key = "holder"
        while text:
            piece = text.encode()[:FACT_BYTES].decode(errors="ignore")
            self._probe.note(f"{key} {question.number}", piece)
            key, text = "holder, more", text[len(piece) :]
