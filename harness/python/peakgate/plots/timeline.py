"""Marks a curve's epochs and phases on the axes that show it."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

MOST_EPOCH_LABELS = 10
MOST_MARKED_EPOCHS = 60
UNSHADED = ("setup", "unmarked")


@dataclass(frozen=True)
class Span:
    label: str
    first: int
    last: int


def spans_of(curve: dict[str, Any], key: str) -> list[Span]:
    """The runs of points that share an epoch or a phase, in steps."""
    spans: list[Span] = []
    for label, points in groupby(zip(curve[key], curve["step"]), key=lambda point: point[0]):
        spans.append(Span(str(label), spans[-1].last if spans else 0, list(points)[-1][1]))
    return spans


def side_phases(curve: dict[str, Any]) -> list[str]:
    """The phases to mark: all but the one that has most of the steps."""
    steps: Counter[str] = Counter()
    for span in spans_of(curve, "phase"):
        steps[span.label] += span.last - span.first
    main = "train" if "train" in steps else max(steps, key=steps.__getitem__)
    return [phase for phase in steps if phase != main and phase not in UNSHADED]


def mark_epochs_and_phases(axes: Axes, curve: dict[str, Any], shades: dict[str, str]) -> None:
    epochs = spans_of(curve, "epoch")
    if len(epochs) > MOST_MARKED_EPOCHS:
        return  # The marks would hide the curve; the labels still give the scale.
    full_height = axes.get_xaxis_transform()
    # A phase with no steps has no width, so it gets a sliver.
    sliver = max(1, curve["step"][-1]) / 120
    shaded = [span for span in spans_of(curve, "phase") if span.label in shades]
    edges = [(min(span.first, span.last - sliver), span.last) for span in shaded]
    boxes = [[(left, 0), (right, 0), (right, 1), (left, 1)] for left, right in edges]
    colours = [shades[span.label] for span in shaded]
    axes.add_collection(
        PolyCollection(boxes, facecolors=colours, linewidths=0, transform=full_height, zorder=0),
        autolim=False,
    )
    lines = [[(span.first, 0), (span.first, 1)] for span in epochs[1:]]
    axes.add_collection(
        LineCollection(lines, colors="#777777", linewidths=0.6, transform=full_height, zorder=1),
        autolim=False,
    )


def label_epochs(axes: Axes, curve: dict[str, Any]) -> None:
    epochs = spans_of(curve, "epoch")
    labelled = epochs[:: math.ceil(len(epochs) / MOST_EPOCH_LABELS)]
    for span in labelled:
        axes.text(
            (span.first + span.last) / 2,
            1.02,
            f"epoch {span.label}" if len(labelled) <= 5 or span is labelled[0] else span.label,
            transform=axes.get_xaxis_transform(),
            ha="center",
            fontsize=8,
            color="#555555",
        )
