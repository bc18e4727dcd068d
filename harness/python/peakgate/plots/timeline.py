"""Marks a curve's epochs and phases on the axes that show it."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from itertools import cycle, groupby
from typing import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from peakgate.plots import style
from peakgate.support.result import Curve

MOST_EPOCH_LABELS = 10
MOST_MARKED_EPOCHS = 60  # More marks would hide the curve; the labels still give the scale.
MOST_SHADED_PHASES = 6
UNSHADED = ("setup", "unmarked")


@dataclass(frozen=True)
class Span:
    label: str
    first: int
    last: int


def spans_of(curve: Curve, labels: Sequence[object]) -> list[Span]:
    """The runs of points that share an epoch or a phase, in steps."""
    spans: list[Span] = []
    for label, points in groupby(zip(labels, curve.step), key=lambda point: point[0]):
        spans.append(Span(str(label), spans[-1].last if spans else 0, list(points)[-1][1]))
    return spans


def is_marked(curve: Curve) -> bool:
    return curve.step[-1] > 0 and len(set(curve.epoch)) <= MOST_MARKED_EPOCHS


def side_phases(curve: Curve) -> list[str]:
    """The phases to mark: all but the one that has most of the steps."""
    steps: Counter[str] = Counter()
    for span in spans_of(curve, curve.phase):
        steps[span.label] += span.last - span.first
    main = "train" if "train" in steps else max(steps, key=steps.__getitem__)
    return [phase for phase in steps if phase != main and phase not in UNSHADED]


def shades_of(curves: Iterable[Curve]) -> dict[str, str]:
    phases = dict.fromkeys(p for curve in curves if is_marked(curve) for p in side_phases(curve))
    return dict(zip(list(phases)[:MOST_SHADED_PHASES], cycle(style.PHASE_SHADES)))


def mark_epochs_and_phases(axes: Axes, curve: Curve, shades: dict[str, str]) -> None:
    if not is_marked(curve):
        return
    full_height = axes.get_xaxis_transform()
    sliver = curve.step[-1] / 120  # For a phase with no steps, which has no width.
    phases = spans_of(curve, curve.phase)
    for phase, shade in shades.items():
        edges = [(min(s.first, s.last - sliver), s.last) for s in phases if s.label == phase]
        boxes = [Path([(left, 0), (right, 0), (right, 1), (left, 1)]) for left, right in edges]
        if boxes:
            path = Path.make_compound_path(*boxes)
            axes.add_artist(PathPatch(path, color=shade, lw=0, transform=full_height, zorder=0))
    if lines := [Path([(s.first, 0), (s.first, 1)]) for s in spans_of(curve, curve.epoch)[1:]]:
        path = Path.make_compound_path(*lines)
        axes.add_artist(PathPatch(path, color="#777777", lw=0.6, transform=full_height, zorder=1))


def label_epochs(axes: Axes, curve: Curve, most: int = MOST_EPOCH_LABELS) -> None:
    if curve.step[-1] == 0:
        return
    epochs = spans_of(curve, curve.epoch)
    labelled = epochs[:: math.ceil(len(epochs) / most)]
    for span in labelled:
        axes.text(
            (span.first + span.last) / 2,
            1.02,
            f"epoch {span.label}" if len(epochs) <= 5 or span is labelled[0] else span.label,
            transform=axes.get_xaxis_transform(),
            ha="center",
            fontsize=8,
            color="#555555",
        )
