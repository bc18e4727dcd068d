"""The kinds of panel: a pool over the steps, its epoch peaks, and its forecast."""

from __future__ import annotations

from matplotlib.patches import PathPatch
from matplotlib.path import Path

from peakgate.plots import style
from peakgate.plots.axes import Panel
from peakgate.plots.points import Peaks, Point, corners, limits_of
from peakgate.plots.sheets import Column
from peakgate.plots.style import Pen, Unit
from peakgate.support.pools import labelled
from peakgate.support.text import format_size

MOST_LARGE_MARKERS, MOST_MARKERS = 30, 100


def places_of(points: list[Point]) -> list[float]:
    """With no steps, the points are spread evenly from 0 to 1."""
    if points[-1].step == 0:
        return [i / max(1, len(points) - 1) for i in range(len(points))]
    return [point.step for point in points]


def draw_curve(
    axes: Panel, column: Column, pool: str, points: list[Point], pen: Pen, unit: Unit
) -> None:
    steps = places_of(points)
    peaks = [point.peak / unit.size for point in points]
    if points[-1].step == 0:
        axes.named_x_ticks = {0: "start", 1: "end"}
    _fill_under(axes, *corners(steps, [point.end / unit.size for point in points]), pen)
    axes.plot(*corners(steps, peaks), drawstyle="steps-pre", color=pen.colour, linewidth=1.2)
    axes.set_xlim(0, max(1, steps[-1]))
    for limit in limits_of(column, pool):
        axes.axhline(limit / unit.size, color=style.ALARM, linewidth=1, linestyle="--")
    if pool in column.fatal_events:
        axes.plot(steps[-1], peaks[-1], "X", color=style.ALARM, markersize=9, clip_on=False)


def _fill_under(axes: Panel, steps: list[float], levels: list[float], pen: Pen) -> None:
    outline = [(steps[0], 0.0)]
    for left, right, level in zip(steps, steps[1:], levels[1:]):
        outline += [(left, level), (right, level)]
    outline.append((steps[-1], 0.0))
    axes.add_artist(PathPatch(Path(outline), color=style.tint(pen.colour), lw=0, zorder=0.5))


def caption_findings(axes: Panel, column: Column, pool: str) -> None:
    regressions = column.regressions.get(pool, [])
    findings = column.findings.get(pool, [])
    blamed = [f for f in findings if regressions and f.shape == regressions[0].shape]
    words = []
    if pool in column.fatal_events:
        words.append("out of memory")
    elif regressions:
        words.append("over the baseline")
    for finding in (blamed or findings)[:1]:
        per_step = finding.bytes_per_step
        size = format_size(per_step or finding.bytes) + (" a step" if per_step else "")
        words.append(f"{style.label(finding.shape)}, {size}")
    if words:
        is_alarm = bool(regressions or pool in column.fatal_events)
        style.write_caption(axes, ": ".join(words), is_alarm=is_alarm)


def draw_epoch_peaks(axes: Panel, variants: list[tuple[Peaks, Pen]], unit: Unit) -> None:
    judged = max((peaks for peaks, _ in variants), key=lambda peaks: len(peaks.baseline))
    if judged.baseline:
        edges = [epoch - 0.5 for epoch in judged.epochs] + [judged.epochs[-1] + 0.5]
        baseline = [size / unit.size for size in judged.baseline]
        allowed = [size / unit.size for size in judged.allowed]
        if len(set(zip(baseline, allowed))) == 1 and len(baseline) > MOST_MARKERS:
            edges, baseline, allowed = [edges[0], edges[-1]], baseline[:1], allowed[:1]
        axes.stairs(allowed, edges, baseline=baseline, fill=True, color=style.ALLOWANCE)
        axes.stairs(baseline, edges, baseline=None, color=style.BASELINE, linewidth=1)
    for position, (peaks, pen) in enumerate(variants):
        aside = 0.6 * (position + 0.5) / len(variants) - 0.3  # So that equal peaks all show.
        count = len(peaks.epochs)
        axes.plot(
            [epoch + aside for epoch in peaks.epochs],
            [size / unit.size for size in peaks.measured],
            linestyle="-" if count > MOST_MARKERS else "none",
            linewidth=1,
            marker=pen.marker,
            markevery=count // 8 if count > MOST_MARKERS else None,
            markersize=2 if MOST_LARGE_MARKERS < count <= MOST_MARKERS else 5.5,
            color=pen.colour,
            clip_on=False,
        )
    last = max((epoch for peaks, _ in variants for epoch in peaks.epochs), default=0)
    axes.set_xlim(-0.5, last + 0.5)


def draw_forecast(axes: Panel, column: Column, pen: Pen, unit: Unit) -> None:
    """Carries the measured growth on to the capacity."""
    forecast = column.forecast
    if forecast is None:
        axes.text(0.5, 0.5, "no growth to forecast", transform=axes.transAxes, ha="center")
        axes.named_x_ticks = {}
        return
    start, steps, peak = forecast.start, forecast.steps, forecast.peak
    epochs = [epoch for epoch in column.process.epochs if forecast.phase in epoch.phases]
    by_epoch = [epoch.phases[forecast.phase].steps for epoch in epochs]
    measured = min(steps, sum(by_epoch) if forecast.shape == "leak" else max(by_epoch, default=0))
    reached = (start + forecast.bytes_per_step * measured) / unit.size
    axes.plot([0, measured], [start / unit.size, reached], color=pen.colour, linewidth=3)
    axes.plot([measured, steps], [reached, peak / unit.size], color=pen.colour, linestyle=":")
    axes.axhline(forecast.capacity / unit.size, color=style.ALARM, linewidth=1, linestyle="--")
    axes.set_xlim(0, 1.03 * max(1, steps))
    axes.set_xlabel(f"{style.label(forecast.phase)} steps: measured, then forecast")

    memory = labelled(style.label(forecast.pool), column.run.device)
    if forecast.pool == "rss":
        memory = "the host"
    capacity = format_size(forecast.capacity)
    caption = f"{memory} never runs out of {capacity}:\nthe epoch ends first"
    if moment := forecast.runs_out:
        axes.plot(steps, peak / unit.size, "X", color=style.ALARM, markersize=9, clip_on=False)
        caption = f"{memory} runs out of {capacity}\nin epoch {moment.epoch}, "
        caption += f"{style.label(moment.phase)} step {moment.step:,}"
    style.write_caption(axes, caption, is_alarm=bool(moment))
