"""Lines for the runner, as in harness/record/virtual_gpu.h."""

from __future__ import annotations

import os
from types import FrameType
from typing import Tuple

FOLDER = os.environ.get("PEAKGATE_VIRTUAL_FOLDER", "")

Place = Tuple[str, int, str]  # A file, a line and a function.

_said: set[int] = set()


def report_cpu_build() -> None:
    append("cpu build")


def report_made_up(what: str, frame: FrameType | None, place: Place | None = None) -> None:
    """The runner chooses the line to name, from `place` and then the stack of `frame`."""
    stack = [] if place is None else [place]
    while frame is not None:
        stack.append((frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    digest = hash((what, *stack))
    if digest not in _said:
        _said.add(digest)
        append("made up", what, *(str(field) for entry in stack for field in entry))


def append(*fields: str) -> None:
    """One write, so that the lines of several processes do not mix."""
    line = "\t".join(field.replace("\t", " ").replace("\n", " ") for field in fields)
    file = os.open(f"{FOLDER}/report", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(file, os.fsencode(line + "\n"))
    finally:
        os.close(file)
