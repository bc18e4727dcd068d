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
from types import FrameType
from typing import Any, Callable, NamedTuple

from .observe import Observer
from .probe import Blocks
from .progress import Progress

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


def read_questions() -> list[Question]:
    questions = []
    for number, line in enumerate(os.environ.get("PEAKGATE_EXPLAIN", "").splitlines()):
        worker, heap, slot, samples, level, *digests = map(int, line.split())
        questions.append(Question(number, worker, heap, slot, samples, level, frozenset(digests)))
    return sorted(questions, key=lambda question: (question.samples, question.level))


class Explainer:
    def __init__(self, progress: Progress, package: str, load: Callable[[str], Any]) -> None:
        self._progress = progress
        self._probe = progress.probe
        self._package = package
        self._all = read_questions()
        self._is_searching = False
        if self._all:
            # Now, since an alarm may ring in the middle of the program's own imports.
            self._holders = load("holders")
            self._holders.watch_atexit()
            self._threads = self._holders.OtherThreads(
                self._probe, Explainer._on_alarm.__code__, lambda: self._is_searching
            )
            observer = next(finder for finder in sys.meta_path if type(finder) is Observer)
            observer.when_imported(
                "torch.autograd",
                # Both `backward` and `grad` call it with their outputs, just before the pass.
                lambda module: observer.watch(module, "_make_grads", self._before_backward),
            )
        self.restart()

    def restart(self) -> None:
        self._open = list(self._all)
        if self._all:
            self._threads.reset()
            self._passes = 0
            self._saved = self._holders.SavedForBackward()
            self._wait_for_next()

    def _wait_for_next(self) -> None:
        """A peak takes two alarms: one for the sample before it, and then one for its level."""
        self._is_near_peak = False
        self._threads.stop_at(marks=bool(self._open), returns=False)
        if self._open:
            question = self._open[0]
            self._probe.set_alarm(question.slot, question.samples, 0, self._on_alarm)

    def _on_alarm(self) -> None:
        if not self._open:
            return
        question = self._open[0]
        is_for_us = question.is_about_worker == self._progress.is_worker
        if is_for_us and question.level > 0 and not self._is_near_peak:
            self._is_near_peak = True
            self._threads.stop_at(marks=True, returns=True)
            self._probe.set_alarm(question.slot, question.samples, question.level, self._on_alarm)
            return
        del self._open[0]
        if is_for_us:
            self._search(question)
        self._wait_for_next()

    def _before_backward(self, arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        """Python is read only after the pass, when what was saved for it is gone.

        Far from the peak ever fewer passes are looked at, since each look walks the whole graph.
        """
        self._passes += 1
        if self._is_near_peak or self._passes & (self._passes - 1) == 0:
            for slot in {question.slot for question in self._open if question.is_tensor_peak}:
                self._probe.call_with_blocks(slot, partial(self._saved.note, arguments[0]))

    def _search(self, question: Question) -> None:
        facts: list[str] = []
        was_collecting = gc.isenabled()
        gc.disable()
        self._is_searching = True
        try:
            self._probe.call_with_blocks(
                question.slot, lambda blocks: facts.extend(self._answer(question, blocks))
            )
        except Exception as error:
            facts = [f"0 failed 0 0 {error!a}"]
        self._is_searching = False
        if was_collecting:
            gc.enable()
        for fact in facts:
            self._note(question, fact)

    def _answer(self, question: Question, blocks: Blocks) -> list[str]:
        frames = sys._current_frames()
        search = self._holders.find_holders(
            {address: size for address, size, digest in blocks if digest in question.digests},
            is_heap=bool(question.is_heap),
            frames=list(frames.values()),
            is_own=lambda file: file.startswith(self._package),
            seconds=SECONDS,
            memory=MEMORY,
        )
        holders = search.holders
        if question.is_tensor_peak:
            function = self._running_function(frames.get(self._threads.stopped) or sys._getframe())
            freed = self._saved.freed_bytes(question.digests, blocks)
            holders = self._holders.at_peak(holders, function, freed)
        facts = [
            f"{holder.bytes} {holder.mechanism} {holder.count} {holder.is_scalar:d} {holder.text}"
            for holder in holders[:MOST_HOLDERS]
        ]
        return facts if search.is_complete else [*facts, "0 incomplete 0 0"]

    def _running_function(self, frame: FrameType) -> str:
        """At a peak, its latest result may have no name yet."""
        while frame.f_back is not None and frame.f_code.co_filename.startswith(self._package):
            frame = frame.f_back
        return frame.f_code.co_name

    def _note(self, question: Question, fact: str) -> None:
        """In pieces, since a fact is short and a path may be long."""
        text = fact.encode(errors="replace").decode().replace("\0", "?")
        key = "holder"
        while text:
            piece = text.encode()[:FACT_BYTES].decode(errors="ignore")
            self._probe.note(f"{key} {question.number}", piece)
            key, text = "holder, more", text[len(piece) :]
