"""Colours and units. The palette is Okabe and Ito's, which colour-blind readers can tell apart."""

from __future__ import annotations

from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from peakgate.support.text import UNITS, clipped

ALARM = "#b00020"
BASELINE = "#222222"
ALLOWANCE = "#bfe3d3"
PHASE_SHADES = ("#f6edc3", "#e4d7ee", "#d5eaf5", "#dfe8d0")
LONGEST_LABEL = 24


@dataclass(frozen=True)
class Pen:
    colour: str
    marker: str


def pen_for(variant: str, position: int) -> Pen:
    named = {"fixed": Pen("#0072b2", "o"), "reported": Pen("#d55e00", "^")}
    others = (Pen("#cc79a7", "s"), Pen("#009e73", "D"), Pen("#e69f00", "v"))
    return named.get(variant, others[position % len(others)])


def tint(colour: str) -> tuple[float, float, float]:
    """A light, opaque form of the colour, which looks the same over any phase's shade."""
    red, green, blue = (0.7 + 0.3 * part for part in to_rgb(colour))
    return red, green, blue


@dataclass(frozen=True)
class Unit:
    name: str
    size: int

    @staticmethod
    def fitting(largest: float) -> Unit:
        power = 0
        while largest >= 2 * 1024 ** (power + 1) and power + 1 < len(UNITS):
            power += 1
        return Unit(UNITS[power], 1024**power)


def label(name: str) -> str:
    """A name that fits a label. A legend would leave out one that starts with an underscore."""
    return " " * name.startswith("_") + clipped(name, LONGEST_LABEL)


def write_caption(axes: Axes, text: str, *, is_alarm: bool) -> None:
    axes.text(
        0.015,
        0.97,
        text,
        transform=axes.transAxes,
        va="top",
        fontsize=8.5,
        color=ALARM if is_alarm else "#444444",
        fontweight="bold" if is_alarm else "normal",
        bbox={"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1.5},
    )
