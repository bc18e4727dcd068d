"""Recognises a PyTorch profiler that keeps every event."""

from __future__ import annotations

from collections.abc import Iterable

from .classes import attributes, is_a
from .tensors import loaded


def is_profiling_without_end(objects: Iterable[object]) -> bool:
    """Whether a profiler records this thread, and none among `objects` has a schedule."""
    if not any(is_enabled() for is_enabled in loaded("torch._C._autograd", "_profiler_enabled")):
        return False
    profilers = loaded("torch.profiler", "profile")
    return not any(
        is_a(obj, profilers) and attributes(obj).get("record_steps") is True for obj in objects
    )
