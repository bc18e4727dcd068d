"""Rewords the holders of tensors at a peak, where a function is caught in the middle of its work."""

from __future__ import annotations

from collections.abc import Sequence

from .phrases import merge_alike
from .result import Holder


def at_peak(holders: Sequence[Holder], function: str, freed: int) -> list[Holder]:
    """`freed` is the bytes of the saved tensors that backward has freed since the peak."""
    temporaries = f"probably the temporaries of {function}, which no variable holds"
    found = [
        holder._replace(text=temporaries) if _is_temporary(holder) else holder for holder in holders
    ]
    if freed:
        text = "tensors saved for backward, until the backward pass freed them"
        found.append(Holder("", 1, freed, "saved", False, False, text))
    return merge_alike(found)


def _is_temporary(holder: Holder) -> bool:
    is_unnamed = holder.path.startswith("<") and holder.mechanism != "graph"
    return is_unnamed or holder.mechanism == "native"
