"""Rewords the holders of tensors at a peak, where a function is caught at its work."""

from __future__ import annotations

from collections.abc import Sequence
from types import FrameType

from .own_frames import programs_frame
from .phrases import merge_alike
from .result import Holder


def at_peak(
    holders: Sequence[Holder], frame: FrameType, freed: int, *, is_evaluation: bool
) -> list[Holder]:
    """`frame` is the running one, and `freed` is the bytes of saved tensors that are gone."""
    function = programs_frame(frame).f_code.co_name
    temporaries = f"probably the temporaries of {function}, which no variable holds"
    found = []
    for holder in holders:
        is_unnamed = holder.path.startswith("<")
        if is_unnamed and holder.mechanism == "graph":
            # Training needs its graph, so the advice against keeping one does not apply.
            found.append(holder if is_evaluation else holder._replace(mechanism="saved"))
        elif is_unnamed or holder.mechanism == "native":
            found.append(holder._replace(text=temporaries))
        else:
            found.append(holder)
    if freed:
        text = "tensors saved for backward, until the backward pass freed them"
        found.append(Holder("", 1, freed, "saved", False, False, text))
    return merge_alike(found)
