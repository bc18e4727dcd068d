"""Evidence of how much of the heap only awaits the collector.

A measured run is left to collect when it likes, until its exit. Where that run cannot tell garbage
from a leak, peakgate makes one more under PEAKGATE_COLLECT, which collects at each step.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import sys
from types import FrameType

from .observe import guarded
from .probe import Probe

LEAST_GAIN = 64 << 10  # A full collection takes a tenth of a second or more.


def collects_by_itself() -> bool:
    """With the collector off, a cycle is a leak."""
    return gc.isenabled() and gc.get_threshold()[0] > 0


def is_loop_in_module() -> bool:
    """Whether the program's variables are globals, which are still there at its exit."""
    between = ("torch", "peakgate", __name__.partition(".")[0])
    frame: FrameType | None = sys._getframe()
    while frame is not None and str(frame.f_globals.get("__name__")).partition(".")[0] in between:
        frame = frame.f_back
    return frame is not None and frame.f_code.co_name == "<module>"


class Garbage:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._collects_at_steps = "PEAKGATE_COLLECT" in os.environ
        self._first_process = os.getpid()
        gc.callbacks.append(probe.note_collection)
        self.reset()

    def reset(self) -> None:
        self._lowest_level: int | None = None
        self._gain = 0

    def before_step_ends(self) -> None:
        if self._collects_at_steps:
            self._collect("stop at step")
        if self._lowest_level is None:
            if self._collects_at_steps:
                gc.freeze()  # Or each collection would go through all that was imported.
            self._lowest_level = self._probe.own_heap()
            if is_loop_in_module():
                self._probe.note("loop in module", "")
            return
        # Not at the exit, when libraries have freed much of their own.
        level = self._probe.own_heap()
        # A collection of start-up's garbage may free more than all the steps gain.
        self._lowest_level = min(self._lowest_level, level)
        if level - self._lowest_level > max(LEAST_GAIN, 2 * self._gain):
            self._gain = level - self._lowest_level
            # The last to register is the first to run. A library's own handler makes garbage of
            # what it has kept until then, as matplotlib's does of the figures that are open.
            # In a forked worker, a collection would copy the page of every inherited object.
            if os.getpid() == self._first_process:
                atexit.register(guarded, self._probe, self.finish)

    def finish(self) -> None:
        """The interpreter is about to collect in any case."""
        if self._gain:
            self._gain = 0
            self._collect("stop")
        self._stop_watching()

    def _collect(self, moment: str) -> None:
        if collects_by_itself():
            self._stop_watching()
            self._probe.note_collection("start", None)
            gc.collect()
            self._probe.note_collection(moment, None)
            gc.callbacks.append(self._probe.note_collection)

    def _stop_watching(self) -> None:
        with contextlib.suppress(ValueError):  # The program may have cleared the list.
            gc.callbacks.remove(self._probe.note_collection)
