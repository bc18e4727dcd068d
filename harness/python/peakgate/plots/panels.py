"""The two kinds of panel: a pool over the steps, and its epoch peaks against the baseline."""

from __future__ import annotations

from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from peakgate.plots import style
from peakgate.plots.sheets import Column
from peakgate.plots.style import Pen, Unit


class Point(NamedTuple):
    step: int
    peak: int
    end: int


def points_of(column: Column, pool: str) -> list[Point]:
    """The curve as the gate sees it.

    What lies between two steps has no width, and is drawn only if it rises above the step before.
    `setup` would set the scale for a line that cannot be seen, so it is drawn only if it matters.
    """
    curve = column.process["curve"]
    series = curve["pools"][pool]
    base = column.base(pool)
    setup_matters = set(curve["phase"]) == {"setup"} or any(
        regression["phase"] == "setup" for regression in column.own("regressions", pool)
    )
    points = [Point(0, 0, 0)]
    for step, phase, peak, end in zip(curve["step"], curve["phase"], series["peak"], series["end"]):
        point = Point(step, max(0, peak - base), max(0, end - base))
        is_visible = step > points[-1].step or point.peak > points[-1].peak or not curve["step"][-1]
        if is_visible and (phase != "setup" or setup_matters):
            points.append(point)
    return points


def epoch_peaks(column: Column, pool: str) -> list[dict[str, int]]:
    """The gate's comparisons or, with no baseline, the measured peaks alone."""
    peaks: list[dict[str, int]] = column.process["epoch_peaks"].get(pool) or [
        {"epoch": epoch["index"], "measured": epoch["pools"][pool]["peak"]}
        for epoch in column.process["epochs"]
        if pool in epoch["pools"]
    ]
    base = column.base(pool)
    return [
        {key: value if key == "epoch" else max(0, value - base) for key, value in peak.items()}
        for peak in peaks
    ]


def highest_level(column: Column, pool: str) -> int:
    """Of all that the panels draw."""
    peaks = [point.peak for point in points_of(column, pool)]
    peaks += [max(peak["measured"], peak.get("allowed", 0)) for peak in epoch_peaks(column, pool)]
    limits = [e["limit"] - column.base(pool) for e in fatal_events(column, pool) if e["limit"]]
    return int(max(1, *peaks, *limits))


def fatal_events(column: Column, pool: str) -> list[dict[str, Any]]:
    return [event for event in column.own("out_of_memory", pool) if event["fatal"]]


def draw_curve(axes: Axes, column: Column, pool: str, pen: Pen, unit: Unit) -> None:
    points = points_of(column, pool)
    steps: list[float] = [point.step for point in points]
    peaks = [point.peak / unit.size for point in points]
    ends = [point.end / unit.size for point in points]
    if steps[-1] == 0:
        steps = [i / max(1, len(steps) - 1) for i in range(len(steps))]
        axes.set_xticks([0, 1], ["start", "end"])
    axes.fill_between(
        steps, ends, step="pre", color=style.tint(pen.colour), linewidth=0, zorder=0.5
    )
    axes.plot(steps, peaks, drawstyle="steps-pre", color=pen.colour, linewidth=1.2)
    axes.set_xlim(0, max(1, steps[-1]))
    for event in fatal_events(column, pool):
        if event["limit"]:
            limit = (event["limit"] - column.base(pool)) / unit.size
            axes.axhline(limit, color=style.ALARM, linewidth=1, linestyle="--")
        axes.plot(steps[-1], peaks[-1], "X", color=style.ALARM, markersize=9, clip_on=False)
    caption_findings(axes, column, pool)


def caption_findings(axes: Axes, column: Column, pool: str) -> None:
    regressions = column.own("regressions", pool)
    findings = column.own("findings", pool)
    blamed = [f for f in findings if regressions and f["shape"] == regressions[0]["shape"]]
    words = []
    if fatal_events(column, pool):
        words.append("out of memory")
    elif regressions:
        words.append("over the baseline")
    for finding in (blamed or findings)[:1]:
        per_step = finding["bytes_per_step"]
        size = style.format_size(per_step or finding["bytes"]) + (" a step" if per_step else "")
        words.append(f"{finding['shape']}, {size}")
    if words:
        is_alarm = bool(regressions or fatal_events(column, pool))
        style.write_caption(axes, ": ".join(words), is_alarm=is_alarm)


def draw_epoch_peaks(axes: Axes, columns: list[tuple[Column, Pen]], pool: str, unit: Unit) -> None:
    judged = max((epoch_peaks(column, pool) for column, _ in columns), key=len)
    if judged and "baseline" in judged[0]:
        edges = [peak["epoch"] - 0.5 for peak in judged] + [judged[-1]["epoch"] + 0.5]
        baseline = [peak["baseline"] / unit.size for peak in judged]
        allowed = [peak["allowed"] / unit.size for peak in judged]
        axes.stairs(allowed, edges, baseline=baseline, fill=True, color=style.ALLOWANCE)
        axes.stairs(baseline, edges, baseline=None, color=style.BASELINE, linewidth=1)
    for position, (column, pen) in enumerate(columns):
        peaks = epoch_peaks(column, pool)
        aside = 0.6 * (position + 0.5) / len(columns) - 0.3  # So that equal peaks all show.
        axes.plot(
            [peak["epoch"] + aside for peak in peaks],
            [peak["measured"] / unit.size for peak in peaks],
            linestyle="none",
            marker=pen.marker,
            markersize=5.5 if len(peaks) <= 30 else 2,
            color=pen.colour,
            clip_on=False,
        )
    axes.set_xlim(-0.5, max(1, len(judged)) - 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(nbins=6, integer=True, min_n_ticks=1))
