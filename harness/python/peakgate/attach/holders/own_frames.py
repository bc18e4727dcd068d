"""Tells the frames of peakgate's hooks from the program's."""

from __future__ import annotations

from types import FrameType

_HOOKS = __file__.rpartition("holders/")[0]


def is_hooks(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_HOOKS)


def programs_frame(frame: FrameType) -> FrameType:
    """The frame itself, or the nearest caller that is not a hook."""
    while frame.f_back is not None and is_hooks(frame):
        frame = frame.f_back
    return frame
