"""Context managers that tell peakgate where a program's epochs, phases and steps are.

    for _ in range(epochs):
        with peakgate.epoch(), peakgate.phase("train"):
            for batch in loader:
                with peakgate.step():
                    ...

They replace what peakgate would find by itself, and do nothing in a program that is not being
measured. Marks are the whole process's, not a thread's.
"""

from __future__ import annotations

import sys

# The probe answers this event by installing the receiver.
sys.audit("peakgate.import")
_receive = getattr(sys, "_peakgate_mark_v1", None)

# As in peakgate/marks.h. Each mark's end is the next number.
_EPOCH, _PHASE, _STEP = 1, 3, 5


class Scope:
    """Sends one mark on entry and its end on exit. It can be entered any number of times."""

    __slots__ = ("_mark", "_name")

    def __init__(self, mark: int, name: str | None = None) -> None:
        self._mark = mark
        self._name = name

    def __enter__(self) -> None:
        if _receive is not None:
            _receive(self._mark, self._name)

    def __exit__(self, *_error: object) -> None:
        if _receive is not None:
            _receive(self._mark + 1, None)


def epoch() -> Scope:
    """One pass over the data. Epochs are numbered from 0; a run with none is one epoch."""
    return Scope(_EPOCH)


def phase(name: str) -> Scope:
    """A named part of an epoch. Phases nest, and the innermost one counts."""
    if not isinstance(name, str):
        raise TypeError(f"a phase's name must be a str, not {type(name).__name__}")
    return Scope(_PHASE, name.encode(errors="replace").decode().replace("\0", "?"))


def step() -> Scope:
    """One iteration. A step outside any phase belongs to the phase "train"."""
    return Scope(_STEP)
