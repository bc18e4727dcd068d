"""The one curve behind a fault, in a figure narrow enough for a phone."""

from __future__ import annotations

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from peakgate.plots import panels, style, timeline
from peakgate.plots.axes import Panel
from peakgate.plots.picture import Picture
from peakgate.plots.points import Point, corners, limits_of, points_of
from peakgate.plots.saving import own_settings, to_svg
from peakgate.plots.sheets import Column
from peakgate.plots.style import Unit
from peakgate.support.pools import is_estimate, labelled
from peakgate.support.result import Comparison
from peakgate.support.text import format_size

# In inches.
SIZE = (4.2, 3.0)
BOX = (0.68, 1.05, 3.37, 1.75)
MOST_EPOCH_LABELS, MOST_PHASE_KEYS = 5, 2


def draw_focus(
    column: Column, fixed: Column | None, pool: str, level: Comparison | None
) -> Picture:
    """`fixed` is drawn over the run's own curve, and `level` is the comparison that it failed."""
    with own_settings():
        return to_svg(lay_out_focus(column, fixed, pool, level))


def lay_out_focus(
    column: Column, fixed: Column | None, pool: str, level: Comparison | None
) -> Figure:
    figure = Figure(figsize=SIZE)
    axes = Panel(figure, BOX)
    curve, base = column.process.curve, column.base(pool)
    points = points_of(column, pool)
    fixed_points = points_of(fixed, pool) if fixed else []
    limits = limits_of(column, pool)
    levels = [point.peak for point in points + fixed_points] + limits
    highest = max(1, *levels, level.measured - base if level else 0)
    unit = Unit.fitting(highest)
    lowest = _floor_under(level.expected - base, highest) if level else 0
    axes.set_ylim(lowest / unit.size, (highest + 0.2 * (highest - lowest)) / unit.size)

    pen = style.pen_for("reported", 0)
    shades = timeline.shades_of([curve])
    timeline.mark_epochs_and_phases(axes, curve, shades)
    timeline.label_epochs(axes, curve, MOST_EPOCH_LABELS)
    panels.draw_curve(axes, column, pool, points, pen, unit)
    keys: list[Artist] = [
        Line2D([], [], color=pen.colour, label="peak in the step"),
        Patch(color=style.tint(pen.colour), label="held after it"),
    ]
    if fixed_points:
        keys.append(_draw_fixed(axes, fixed_points, unit))
    if level:
        keys += _draw_failed_level(axes, column, level, unit)
    if limits:
        keys.append(Line2D([], [], color=style.ALARM, linewidth=1, linestyle="--", label="limit"))
    phases = list(shades.items())[:MOST_PHASE_KEYS]
    keys += [Patch(color=shade, label=style.label(phase)) for phase, shade in phases]

    steps = "step" if curve.step[-1] else "no steps were seen"
    axes.set_xlabel(steps + " (the scale does not start at 0)" * (lowest > 0))
    above = " above start" * column.is_above_start(pool)
    name = labelled(style.label(pool), column.run.device)
    if is_estimate(pool, column.run.device):  # Its full label is longer than the axis.
        name = f"{style.label(pool)} (estimate)"
    axes.set_ylabel(f"{name}, {unit.name}{above}")
    figure.legend(handles=keys, loc="lower center", ncol=3, frameon=False, fontsize=8, borderpad=0)
    return figure


def _floor_under(baseline: int, highest: int) -> float:
    """A few percent on top of a large model cannot be seen on a scale from zero."""
    floor = highest - max(2.5 * (highest - baseline), 0.02 * highest)
    return floor if floor > highest / 2 else 0


def _draw_fixed(axes: Panel, points: list[Point], unit: Unit) -> Artist:
    stair = corners(panels.places_of(points), [point.peak / unit.size for point in points])
    colour = style.pen_for("fixed", 0).colour
    (line,) = axes.plot(*stair, drawstyle="steps-pre", color=colour, ls=":", lw=1.3, label="fixed")
    return line


def _draw_failed_level(axes: Panel, column: Column, level: Comparison, unit: Unit) -> list[Artist]:
    """The baseline is that of one phase, so it is drawn across that phase alone."""
    curve = column.process.curve
    baseline, allowed, measured = (
        max(0, size - column.base(level.pool)) / unit.size
        for size in (level.expected, level.allowed, level.measured)
    )
    last = axes.get_xlim()[1]
    spans = timeline.spans_of(curve, [f"{e} {p}" for e, p in zip(curve.epoch, curve.phase)])
    spans = [span for span in spans if span.label == f"{level.epoch} {level.phase}"]
    spans = spans or [
        s for s in timeline.spans_of(curve, curve.epoch) if s.label == str(level.epoch)
    ]
    left, right = 0.0, last
    if spans and curve.step[-1]:
        left, right = spans[0].first, spans[-1].last
    if level.phase == "teardown":
        left = right = last
    middle = (left + right) / 2
    left, right = min(left, middle - last / 16), max(right, middle + last / 16)

    axes.fill_between([left, right], baseline, allowed, color=style.ALLOWANCE, lw=0, zorder=1.5)
    (line,) = axes.plot([left, right], [baseline] * 2, color=style.BASELINE, label="baseline")
    arrow = {"arrowstyle": "->", "color": style.BASELINE, "shrinkA": 0, "shrinkB": 0}
    axes.annotate(
        "", (middle, measured), (middle, baseline), arrowprops=arrow, annotation_clip=False
    )
    axes.annotate(
        f"+{format_size(level.rise)}",
        (min(max(middle, 0.13 * last), 0.87 * last), measured),
        (0, 4),
        textcoords="offset points",
        ha="center",
        color=style.ALARM,
        fontweight="bold",
        bbox={"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1},
    )
    return [line, Patch(color=style.ALLOWANCE, label="allowance")]
