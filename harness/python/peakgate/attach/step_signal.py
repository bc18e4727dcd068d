"""Hears of each optimizer's step, compiled or not, and leaves `step` itself alone.

PyTorch wraps every `step`, and the wrapper ends by calling an empty method that is meant for its
profiler. Ours takes that method's place. The compiler may trace the methods here, so they use only
their closures: it could not look up a global of this module, which is not in sys.modules.
"""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import Any, Callable, Iterator

from .observe import Observer
from .signals import Signals

FIRST_RELEASE = (2, 3)  # Before it, the compiler takes PyTorch's wrapper off.


def is_available(base: type) -> bool:
    release = sys.modules["torch.version"].__version__.split(".")
    is_recent = tuple(map(int, release[:2])) >= FIRST_RELEASE
    return is_recent and hasattr(base, "_optimizer_step_code")


def watch_making(observer: Observer, base: Any, on_made: Callable[[object], None]) -> None:
    """Each optimizer that is made or unpickled asks for its `step` to be wrapped.

    The compiler gives up on a constructor that it traces, which then runs as plain Python.
    """
    torch, wrap_step = sys.modules["torch"], base._patch_step_function
    observed = observer.observed(wrap_step, lambda arguments, _: on_made(arguments[0]))

    def wrap_step_observed(self: object) -> None:
        observed(self)  # The compiler could not make sense of it in the next one's closure.

    def _patch_step_function(self: object) -> None:
        (wrap_step if torch.compiler.is_dynamo_compiling() else wrap_step_observed)(self)

    base._patch_step_function = _patch_step_function
    observer.keep_uncompiled(wrap_step_observed, _patch_step_function)


def watch_steps(signals: Signals, base: Any, on_step: Callable[[object, bool, bool], None]) -> None:
    """`on_step` gets the optimizer, whether its step is inside another, and if it is compiled."""
    file = base._optimizer_step_code.__code__.co_filename

    def count_wrappers(codes: Iterator[CodeType]) -> int:
        """By name, since the compiler runs copies."""
        return len(
            [code for code in codes if code.co_name == "wrapper" and code.co_filename == file]
        )

    def hear(optimizer: object, inlined: int | None) -> None:
        depth = inlined or 0
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:  # Every step passes here, so it makes no call for a frame.
            code, frame = frame.f_code, frame.f_back
            depth += code.co_name == "wrapper" and code.co_filename == file
        on_step(optimizer, depth > 1, inlined is not None)

    signal = signals.make(hear, count_wrappers)

    def _optimizer_step_code(self: object) -> None:
        signal(self, None)

    base._optimizer_step_code = _optimizer_step_code
