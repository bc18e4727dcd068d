"""What there is to know of a drawn figure without importing matplotlib."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from peakgate.support.files import remove_if_signed
from peakgate.support.text import printable

SIGNATURE = "peakgate plots"


class Picture(NamedTuple):
    svg: str
    width: int
    height: int


def not_drawn(what: str, error: Exception) -> str:
    return printable(f"{what} could not be drawn: {type(error).__name__}: {error}")


def remove_earlier_plots(folder: Path) -> None:
    """An earlier result's plot would pass for this one's. The user's own files stay."""
    for file in [*folder.glob("*.png"), *folder.glob("*.svg")]:
        remove_if_signed(file, SIGNATURE)
