"""Gives a loader's worker a last call for answers when it is told to end.

Its last batches are fetched ahead and may never be asked for. The program then ends it during the
search, or a batch or two sooner than in the run that raised the question.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..observe import Observer, Return, programs_frame


class LastCall:
    def __init__(self, answer: Callable[[], None]) -> None:
        self._answer = answer
        self.reset()

    def watch(self, observer: Observer, seconds: float) -> None:
        """`seconds` is how long the answers can take."""
        self._seconds = seconds
        observer.when_imported(
            "multiprocessing.process",
            lambda module: observer.watch(module.BaseProcess, "terminate", after=self._await_end),
        )
        # The last thing that the worker's loop does, while its variables are still there.
        observer.when_imported(
            "multiprocessing.queues",
            lambda module: observer.watch(module.Queue, "cancel_join_thread", self._before_close),
        )

    def reset(self) -> None:
        self._is_expected = self._is_busy = self._must_end = False

    def expect(self) -> None:
        """Call it in the worker, on its main thread."""
        self._is_expected = True
        signal.signal(signal.SIGTERM, self._on_terminate)

    @contextmanager
    def put_off(self) -> Iterator[None]:
        self._is_busy = True
        try:
            yield
        finally:
            self._is_busy = False
        if self._must_end:
            self._on_terminate()

    def _on_terminate(self, *_signal: object) -> None:
        self._must_end = self._is_busy
        if not self._is_busy:
            self._answer()
            os._exit(0)  # As PyTorch's own handler does.

    def _before_close(self, _arguments: tuple[Any, ...], _keywords: dict[str, Any]) -> None:
        if self._is_expected and programs_frame(sys._getframe()).f_code.co_name == "_worker_loop":
            self._answer()

    def _await_end(self, call: Return) -> None:
        """In the parent. A worker that is stuck in native code never gets to its handler."""
        if call.error is None:
            process = call.arguments[0]
            process._popen.wait(self._seconds)
            process._popen.kill()
