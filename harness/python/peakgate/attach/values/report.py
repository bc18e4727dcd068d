"""Lines for the runner, as in harness/record/virtual_gpu.h."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType
from typing import Tuple

LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3")
FOLDER = os.environ.get("PEAKGATE_VIRTUAL_FOLDER", "")

Place = Tuple[str, int, str]  # A file, a line and a function.

_said: set[int] = set()


def is_library(file: str) -> bool:
    return file.startswith("<frozen") or any(folder in file for folder in LIBRARY_FOLDERS)


def report_cpu_build() -> None:
    append("cpu build")


def report_made_up(what: str, frame: FrameType | None, place: Place | None = None) -> None:
    """Once for each of the user's lines, from `place` and then from the stack of `frame`."""
    stack = stack_of(frame) if place is None else [place]
    if all(is_library(file) for file, _, _ in stack):
        # Autograd's thread, for one, works for a line of the main thread.
        stack += stack_of(sys._current_frames().get(threading.main_thread().ident or 0))
    line = hash(next((entry[:2] for entry in stack if not is_library(entry[0])), what))
    if line not in _said:
        _said.add(line)
        append("made up", what, *(str(field) for entry in stack for field in entry))


def stack_of(frame: FrameType | None) -> list[Place]:
    """Without our own frames."""
    stack = []
    while frame is not None:
        if frame.f_globals.get("__package__") != __package__:
            stack.append((frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return stack


def append(*fields: str) -> None:
    """One write, so that the lines of several processes do not mix."""
    line = "\t".join(field.replace("\t", " ").replace("\n", " ") for field in fields)
    file = os.open(f"{FOLDER}/report", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(file, os.fsencode(line + "\n"))
    finally:
        os.close(file)
