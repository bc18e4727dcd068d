"""Stops the threads other than the main one wherever the alarm may have rung for them.

Otherwise they would go on, and free the memory or end the run before it was read.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from ..progress import in_main_thread
from .main_thread import MainThread
from .own_frames import is_hooks

_SAMPLING_FUNCTIONS = ("mark", "found_step", "found_phase")  # Of the probe.
_MOST_RETURNS = 200_000  # For one peak. Each stop takes two switches of thread.


class OtherThreads:
    def __init__(self, probe: Any, alarm: CodeType, is_searching: Callable[[], bool]) -> None:
        self._main = MainThread(alarm, is_searching)
        self._profiler = self._on_event
        self._stops_at_marks = False
        self._returns_left = 0
        self.stopped: int | None = None  # The thread that waits for the main one.
        for name in _SAMPLING_FUNCTIONS:
            setattr(probe, name, self._stopping_after(getattr(probe, name)))

    def reset(self) -> None:
        self._main.reset()
        self.stopped = None

    def stop_at(self, *, marks: bool, returns: bool) -> None:
        """A sample is taken at a mark, and a peak may be in any call."""
        self._stops_at_marks = marks
        self._returns_left = _MOST_RETURNS if returns else 0
        # For threads that start from now on. The getter is new in Python 3.10.
        current = vars(threading).get("_profile_hook")
        if current is None or current is self._profiler:
            threading.setprofile(self._profiler if returns else None)

    def _stopping_after(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            result = function(*arguments)
            if self._stops_at_marks and not in_main_thread():
                is_profiled = sys.getprofile() is self._profiler
                if is_profiled:
                    sys.setprofile(None)  # Or the stop's own calls would stop too.
                self._stop()
                if self._returns_left > 0 and sys.getprofile() is None:
                    sys.setprofile(self._profiler)
            return result

        return call

    def _on_event(self, frame: FrameType, event: str, _argument: object) -> None:
        if self._returns_left <= 0:
            sys.setprofile(None)
        elif event.endswith("return") and not is_hooks(frame):
            self._returns_left -= 1
            self._stop()

    def _stop(self) -> None:
        self.stopped = threading.get_ident()
        self._main.catch_up()
        self.stopped = None
