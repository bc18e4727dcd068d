"""In the extra run of --explain: finds who holds memory, at the moments that the runner asks for.

PEAKGATE_EXPLAIN has a line of numbers for each question: whether it is about a loader's worker,
whether it is about the heap, the pool's slot, the samples and the level to wait for, and the
digests of the stacks that allocated. Each answer is a fact.
"""

from __future__ import annotations

import gc
import os
import sys
from typing import Any, Callable, NamedTuple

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
        # Now, since an alarm may ring in the middle of the program's own imports.
        self._holders = load("holders") if self._all else None
        self.restart()

    def restart(self) -> None:
        self._open = list(self._all)
        self._wait_for_next()

    def _wait_for_next(self) -> None:
        if self._open:
            question = self._open[0]
            self._probe.set_alarm(question.slot, question.samples, question.level, self._on_alarm)

    def _on_alarm(self) -> None:
        if not self._open:
            return
        question = self._open.pop(0)
        if question.is_about_worker == self._progress.is_worker:
            facts: list[str] = []
            was_collecting = gc.isenabled()
            gc.disable()
            try:
                self._probe.call_with_blocks(
                    question.slot, lambda blocks: facts.extend(self._answer(question, blocks))
                )
            except Exception as error:
                facts = [f"0 failed 0 0 {error!a}"]
            if was_collecting:
                gc.enable()
            for fact in facts:
                self._note(question, fact)
        self._wait_for_next()

    def _answer(self, question: Question, blocks: Blocks) -> list[str]:
        assert self._holders is not None
        search = self._holders.find_holders(
            {address: size for address, size, digest in blocks if digest in question.digests},
            is_heap=bool(question.is_heap),
            frames=list(sys._current_frames().values()),
            is_own=lambda file: file.startswith(self._package),
            seconds=SECONDS,
            memory=MEMORY,
        )
        facts = []
        for holder in search.holders[:MOST_HOLDERS]:
            text = holder.text
            has_no_name = holder.path.startswith("<") or holder.mechanism == "native"
            if question.level > 0 and not question.is_heap and has_no_name:
                text = f"probably the temporaries of {self._interrupted_function()}: {text}"
            counts = f"{holder.count} {holder.is_scalar:d}"
            facts.append(f"{holder.bytes} {holder.mechanism} {counts} {text}")
        return facts if search.is_complete else [*facts, "0 incomplete 0 0"]

    def _interrupted_function(self) -> str:
        """At a peak, its latest result may have no name yet."""
        frame = sys._getframe()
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
