"""Stops the threads other than the main one wherever the alarm may have rung for them.

Otherwise they would go on, and free the memory or end the run before it was read.
"""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from ..observe import is_hooks
from ..progress import in_main_thread

_SAMPLING_FUNCTIONS = ("mark", "found_step", "found_phase")  # Of the probe.
_MOST_RETURNS = 200_000  # For one peak. Each stop takes two switches of thread.

_SIGNAL = signal.SIGURG  # Ignored by default, so a late one does no harm.
_SECONDS_BETWEEN_SIGNALS = 0.01  # One that comes just before a wait does not end it.
_PATIENCE_SECONDS = 5.0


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


class MainThread:
    """Lets another thread wait until the main one has made its pending calls.

    The probe's alarm is such a call. A main thread that waits for a lock or a join makes none until
    a signal wakes it.
    """

    def __init__(self, alarm: CodeType, is_searching: Callable[[], bool]) -> None:
        """`alarm` is the code of the pending call."""
        self._alarm = alarm
        self._is_searching = is_searching
        self._turn = threading.Lock()
        self._unanswered = threading.Lock()  # Held from a request until its answer.
        self._handler = self._on_signal
        if in_main_thread() and signal.getsignal(_SIGNAL) is signal.SIG_DFL:
            signal.signal(_SIGNAL, self._handler)

    def reset(self) -> None:
        """For the child of a fork, which lacks the threads that held the locks."""
        self._turn, self._unanswered = threading.Lock(), threading.Lock()

    def catch_up(self) -> None:
        """A main thread that stays in native code is waited for once, and not at each call."""
        if in_main_thread() or signal.getsignal(_SIGNAL) is not self._handler:
            return
        with self._turn:
            if not self._unanswered.acquire(blocking=False):
                return
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while time.monotonic() < deadline:
                if not self._is_searching():
                    signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
                if self._unanswered.acquire(timeout=_SECONDS_BETWEEN_SIGNALS):
                    with suppress(RuntimeError):  # A second answer has come too.
                        self._unanswered.release()
                    break
                if self._is_searching():
                    deadline = time.monotonic() + _PATIENCE_SECONDS
            while self._is_searching():  # The answer was to an earlier signal.
                time.sleep(_SECONDS_BETWEEN_SIGNALS)

    def _on_signal(self, _number: int, _frame: FrameType | None) -> None:
        """The interpreter makes the pending calls as this begins, unless it is within one."""
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code is not self._alarm:
            frame = frame.f_back
        if frame is None:
            with suppress(RuntimeError):  # An earlier signal was answered already.
                self._unanswered.release()
