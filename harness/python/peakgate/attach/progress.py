"""Where the program is, as the sources of epochs, phases and steps agree on it."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from typing import Callable

from .facts import note_facts, note_packages
from .garbage import Garbage
from .labels import Labels
from .probe import LOAD_STEP, SIDE_STEP, Probe

TRAIN = "train"
VALIDATION = "validation"
INFERENCE = "inference"
BETWEEN_STEPS = "between_steps"
STEP_END_MARK = 6
MOST_REQUESTS_TO_STOP = 3


def in_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


class Progress:
    def __init__(self, probe: Probe, labels: Labels) -> None:
        self.probe = probe
        self.labels = labels
        self._garbage = Garbage(probe)
        self.when_first_training: list[Callable[[], None]] = []
        self.after_training_step: list[Callable[[], None]] = []
        self.reset()

    def reset(self) -> None:
        """Also for the child of a fork, which has a record of its own."""
        self.phase: str | None = None  # None during set-up.
        self.has_optimizer = False
        self.has_trained = False
        self.is_worker = False
        self.is_in_framework = False
        self._loop_thread = threading.main_thread().ident
        self._sources: dict[str, str] = {}
        self._kinds_seen: set[int | None] = set()
        self._requests_to_stop = 0
        self._garbage.reset()

    @property
    def is_plain(self) -> bool:
        """Whether loaders, optimizers and models are all that there is to go by."""
        return not (self.is_worker or self.is_in_framework)

    @property
    def in_loop_thread(self) -> bool:
        return threading.get_ident() == self._loop_thread

    def note_optimizer(self) -> None:
        """The loop is taken to run on the thread that makes the first optimizer."""
        if not self.has_optimizer:
            self._loop_thread = threading.get_ident()
        self.has_optimizer = True

    def enter(self, phase: str, epoch: int) -> None:
        self.phase = phase
        self.probe.found_phase(phase, epoch)

    def revise(self, phase: str | None, epoch: int) -> None:
        """The present phase was really `phase`, or with None, more of set-up."""
        self.phase = phase
        if phase is None:
            self.probe.revise_to_start(None)
        else:
            self.probe.revise_phase(phase, epoch)

    def begin_training(self, phase: str | None) -> None:
        """All before the present phase was set-up, and so was that unless it is named."""
        self.has_trained = True
        self.phase = phase
        self._garbage.reset()
        self.probe.revise_to_start(phase)
        self.name_source("epochs", "")
        for hook in self.when_first_training:
            hook()

    def name_source(self, of: str, source: str) -> None:
        if self._sources.get(of, "") != source:
            self._sources[of] = source
            self.probe.note(f"{of} from", source)

    def step(self, kind: int, source: str) -> None:
        """Raises SystemExit once --max-steps is reached."""
        self._note_facts_once(kind)
        is_training = kind not in (SIDE_STEP, LOAD_STEP)
        if is_training or not self.has_trained:
            self.name_source("steps", source)
        if is_training:
            for hook in self.after_training_step:
                hook()
        if kind != LOAD_STEP and (self.has_trained or not self.has_optimizer):
            self.labels.search_if_due()
        self._garbage.before_step_ends()
        if self.probe.found_step(kind):
            self._stop()

    def mark(self, mark: int, name: str | None) -> None:
        """Receives the program's own marks."""
        if self.is_worker:
            return
        if mark == STEP_END_MARK:
            self._note_facts_once(None)
            for hook in self.after_training_step:
                hook()
            self.labels.search_if_due()
            self._garbage.before_step_ends()
        if self.probe.mark(mark, name):
            self._stop()

    def finish(self) -> None:
        if not self.is_worker:
            self.labels.search_if_due()
        self._garbage.finish()
        self.probe.begin_teardown()
        note_facts(self.probe)
        note_packages(self.probe)

    def _note_facts_once(self, kind: int | None) -> None:
        if kind not in self._kinds_seen:
            self._kinds_seen.add(kind)
            note_facts(self.probe)

    def _stop(self) -> None:
        """As sys.exit(0), so that the program cleans up, unless that cannot end it."""
        self._requests_to_stop += 1
        if in_main_thread() and self._requests_to_stop <= MOST_REQUESTS_TO_STOP:
            raise SystemExit(0)
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        os._exit(0)
