"""Epochs and phases in a plain loop, from its passes over DataLoaders.

A pass begins as a trial: it is taken for validation, with a step for each batch. If an optimizer
steps during it, it was training, and the record is revised.
"""

from __future__ import annotations

from .probe import BETWEEN_EPOCHS, NEXT_EPOCH, PLAIN_TRAINING_STEP, SAME_EPOCH, SIDE_STEP
from .progress import BETWEEN_STEPS, INFERENCE, TRAIN, VALIDATION, Progress

SOURCE = "DataLoader"
# After so many passes in a row of one batch each, `next(iter(loader))` is how the loop reads.
MOST_PEEKS = 2


class Pass:
    def __init__(self) -> None:
        self.batches = 0
        self.is_open = True
        self.trains = False


class Passes:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self.reset()

    def reset(self) -> None:
        self._trial: list[Pass] = []  # Several if they are read together. The last gives the steps.
        self._trial_batches = 0
        self._phase_before_trial: str | None = None
        self._feeding: list[Pass] = []  # Those that gave a batch since the last training step.
        self._fed_last_step: list[Pass] = []
        self._peeks = 0

    @property
    def is_in_trial(self) -> bool:
        return bool(self._trial)

    def before_batch(self, current: Pass) -> None:
        if current in self._trial:
            if current is self._trial[-1] and self._trial_batches > 0:
                self._progress.step(SIDE_STEP, SOURCE)
        elif current.trains:
            self._resume_training()
        elif self._trial and self._trial_batches <= 1:
            self._trial.append(current)
            self._trial_batches = 0
        elif current.batches > 0 or self._peeks < MOST_PEEKS:
            self._begin_trial(current)

    def after_batch(self, current: Pass) -> None:
        current.batches += 1
        if current.batches > 1:
            self._peeks = 0
        if self._trial and current is self._trial[-1]:
            self._trial_batches += 1
        if current.trains and current not in self._feeding:
            self._feeding.append(current)

    def close(self, current: Pass, *, is_exhausted: bool) -> None:
        if not current.is_open:
            return
        current.is_open = False
        if current in self._trial:
            is_peek = not is_exhausted and current.batches <= 1
            self._trial.remove(current)
            if is_peek and not self._trial:
                self._peeks += 1
                self._progress.revise(self._phase_before_trial, SAME_EPOCH)
            elif not is_peek:
                self._trial = []
                self._progress.enter(BETWEEN_STEPS, BETWEEN_EPOCHS)
        elif current.trains and self._progress.phase == TRAIN and not self._is_training_open():
            self._progress.enter(BETWEEN_STEPS, BETWEEN_EPOCHS)

    def trained(self, source: str) -> None:
        """A training step has ended."""
        progress = self._progress
        if self._trial:
            self._promote_trial()
        elif not progress.has_trained:
            progress.begin_training(None)
        elif progress.phase not in (None, "", TRAIN):
            progress.revise(TRAIN, SAME_EPOCH)  # A loader that reads ahead ends before its steps.
        if progress.phase is None:
            progress.phase = ""
        if self._feeding:
            self._fed_last_step, self._feeding = self._feeding, []
        progress.step(PLAIN_TRAINING_STEP, source)

    def _is_training_open(self) -> bool:
        return any(fed.is_open for fed in self._fed_last_step)

    def _begin_trial(self, current: Pass) -> None:
        progress = self._progress
        self._trial = [current]
        self._trial_batches = 0
        self._phase_before_trial = progress.phase
        if progress.has_trained:
            progress.enter(VALIDATION, SAME_EPOCH)
        else:
            progress.enter(INFERENCE, NEXT_EPOCH)
            progress.name_source("epochs", SOURCE)

    def _promote_trial(self) -> None:
        progress = self._progress
        for member in self._trial:
            member.trains = True
        self._feeding += self._trial
        self._trial = []
        if progress.has_trained:
            progress.revise(TRAIN, SAME_EPOCH if self._is_training_open() else NEXT_EPOCH)
        else:
            progress.begin_training(TRAIN)
        progress.name_source("epochs", SOURCE)

    def _resume_training(self) -> None:
        if self._trial and self._trial_batches <= 1:
            self._promote_trial()  # It is read beside this one.
        elif self._progress.phase != TRAIN:
            self._trial = []
            self._progress.enter(TRAIN, SAME_EPOCH)
