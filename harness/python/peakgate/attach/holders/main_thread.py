"""Lets another thread wait until the main one has made its pending calls.

The probe's alarm is such a call. A main thread that waits for a lock or a join makes none until a
signal wakes it.
"""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import CodeType, FrameType

from ..progress import in_main_thread

_SIGNAL = signal.SIGURG  # Ignored by default, so a late one does no harm.
_SECONDS_BETWEEN_SIGNALS = 0.01  # One that comes just before a wait does not end it.
_PATIENCE_SECONDS = 5.0


class MainThread:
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
