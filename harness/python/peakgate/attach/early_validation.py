"""Brings a program's own validation pass forward, once a trial of `peakgate fit` is due for it."""

from __future__ import annotations

import contextlib
import opcode
import sys
from typing import Any

from .observe import programs_frame
from .progress import Progress

FOR_ITER = opcode.opmap["FOR_ITER"]


class EarlyValidation:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._probe = progress.probe
        self._has_asked = False
        self._schedule: tuple[Any, ...] = ()  # Lightning's own.
        self._steps = 0
        self._pass_began_at = 0
        progress.after_training_step.append(self._count_step)

    def _count_step(self) -> None:
        self._steps += 1

    def _is_due(self) -> bool:
        return not self._has_asked and bool(self._probe.is_validation_due())

    def end_pass(self, iterator: Any) -> None:
        """A plain loop validates when its loader ends, as it does with no more indices."""
        batches = iterator._num_yielded
        if batches == 0:
            self._pass_began_at = self._steps
        if (
            batches == 0
            or not self._progress.is_plain
            or not self._is_due()
            or not self._expects_an_end()
        ):
            return
        self._has_asked = True
        with contextlib.suppress(TypeError):  # It may have no length.
            self._note_epoch((self._steps - self._pass_began_at) * len(iterator) / batches)
        iterator._sampler_iter = iter(())
        self._probe.wait_longer(len(getattr(iterator, "_task_info", ())))  # Workers read ahead.

    def ask_lightning(self, arguments: tuple[Any, ...]) -> None:
        trainer, hook = arguments[:2]
        if hook == "on_train_batch_end" and self._is_due():
            self._has_asked = True
            self._note_epoch(trainer.num_training_batches / trainer.accumulate_grad_batches)
            self._schedule = trainer.val_check_batch, trainer.check_val_every_n_epoch
            trainer.val_check_batch = trainer.check_val_every_n_epoch = 1
        elif hook == "on_validation_end" and self._schedule:
            trainer.val_check_batch, trainer.check_val_every_n_epoch = self._schedule

    def ask_hugging_face(self, arguments: tuple[Any, ...]) -> None:
        if arguments[1] != "on_step_end" or not self._is_due():
            return
        self._has_asked = True
        settings, state, control = arguments[2:5]
        self._note_epoch(state.global_step / state.epoch)
        strategy = getattr(settings, "eval_strategy", None) or getattr(
            settings, "evaluation_strategy", "no"
        )
        control.should_evaluate |= strategy != "no"

    def _note_epoch(self, steps: float) -> None:
        """For the forecast, since the trial sees no whole epoch."""
        if 1 <= steps < sys.maxsize:
            self._probe.note("epoch steps", str(round(steps)))

    def _expects_an_end(self) -> bool:
        """A bare `next` would crash on it."""
        frame = programs_frame(sys._getframe())
        code = frame.f_code
        return code.co_code[frame.f_lasti] == FOR_ITER or code.co_filename.endswith(
            "accelerate/data_loader.py"
        )
