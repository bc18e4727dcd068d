"""The figures that the panels draw, as the gate sees them."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple, Sequence, TypeVar

from peakgate.plots.sheets import Column

MOST_POINTS = 700  # A panel has no more pixels than this.
Item = TypeVar("Item")


class Point(NamedTuple):
    step: int
    peak: int
    end: int


class Peaks(NamedTuple):
    """By epoch. With no baseline, the last two are empty."""

    epochs: list[int]
    measured: list[int]
    baseline: list[int]
    allowed: list[int]


def points_of(column: Column, pool: str) -> list[Point]:
    """What lies between two steps has no width, and is kept only if it rises above the step before.

    `setup` would set the scale for a line that cannot be seen, so it is kept only if it matters.
    """
    curve = column.process.curve
    series = curve.pools[pool]
    base = column.base(pool)
    setup_matters = set(curve.phase) == {"setup"} or any(
        regression.phase == "setup" for regression in column.regressions.get(pool, ())
    )
    points = [Point(0, 0, 0)]
    for step, phase, peak, end in zip(curve.step, curve.phase, series.peak, series.end):
        point = Point(step, max(0, peak - base), max(0, end - base))
        is_visible = step > points[-1].step or point.peak > points[-1].peak or not curve.step[-1]
        if is_visible and (phase != "setup" or setup_matters):
            points.append(point)
    for regression in column.regressions.get(pool, ()):
        if regression.phase == "teardown":  # The curve ends before it.
            points.append(points[-1]._replace(peak=regression.measured - base))
    return _thinned(points)


def _thinned(points: list[Point]) -> list[Point]:
    """Each stretch becomes one point, with its highest figures."""
    length = math.ceil(len(points) / MOST_POINTS)
    if length == 1:
        return points
    stretches = (points[first : first + length] for first in range(1, len(points), length))
    return [points[0], *(Point(*map(max, zip(*stretch))) for stretch in stretches)]


def corners(steps: list[float], levels: list[float]) -> tuple[list[float], list[float]]:
    """Of a stair whose treads end at `steps`, without the points inside a tread."""
    last = len(levels) - 1
    kept = [i for i, level in enumerate(levels) if i in (0, last) or level != levels[i + 1]]
    return [steps[i] for i in kept], [levels[i] for i in kept]


def epoch_peaks(column: Column, pool: str) -> Peaks:
    """The gate's comparisons or, with no baseline, the measured peaks alone."""
    base = column.base(pool)
    gated = column.process.epoch_peaks.get(pool)
    if not gated:
        measured = [epoch for epoch in column.process.epochs if pool in epoch.pools]
        epochs = _telling_epochs(measured, lambda epoch: epoch.pools[pool].peak)
        peaks = [max(0, epoch.pools[pool].peak - base) for epoch in epochs]
        return Peaks([epoch.index for epoch in epochs], peaks, [], [])
    gated = list(_telling_epochs(gated, lambda peak: (peak.measured > peak.allowed, peak.measured)))
    moves = pool not in column.whole_pools  # Else the shift is the very thing that failed.
    return Peaks(
        [peak.epoch for peak in gated],
        [max(0, peak.measured - base) for peak in gated],
        [max(0, peak.baseline + peak.shift * moves - base) for peak in gated],
        [max(0, peak.allowed - peak.shift * (not moves) - base) for peak in gated],
    )


def _telling_epochs(epochs: Sequence[Item], key: Callable[[Item], Any]) -> Sequence[Item]:
    """Of too many, the first, the last, and the highest of each stretch."""
    length = math.ceil(len(epochs) / MOST_POINTS)
    if length <= 1:
        return epochs
    inner = epochs[1:-1]
    highest = (max(inner[i : i + length], key=key) for i in range(0, len(inner), length))
    return [epochs[0], *highest, epochs[-1]]


def limits_of(column: Column, pool: str) -> list[int]:
    limits = {event.limit for event in column.fatal_events.get(pool, ()) if event.limit}
    return [limit - column.base(pool) for limit in sorted(limits)]
