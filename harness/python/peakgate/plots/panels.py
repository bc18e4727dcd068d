"""The two kinds of panel: a pool over the steps, and its epoch peaks against the baseline."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from peakgate.plots import style
from peakgate.plots.sheets import ABOVE_START, Column
from peakgate.plots.style import Pen, Unit


def levels(column: Column, pool: str, key: str) -> list[int]:
    """The curve's `peak` or `end`, as the gate sees it: `setup` counts only for tensors."""
    curve = column.process["curve"]
    base = column.base(pool)
    return [
        0 if pool in ABOVE_START and phase == "setup" else max(0, level - base)
        for level, phase in zip(curve["pools"][pool][key], curve["phase"])
    ]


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
    allowed = [peak.get("allowed", 0) for peak in epoch_peaks(column, pool)]
    limits = [limit for event in fatal_events(column, pool) if (limit := event["limit"])]
    return max(*levels(column, pool, "peak"), *allowed, *(x - column.base(pool) for x in limits), 1)


def fatal_events(column: Column, pool: str) -> list[dict[str, Any]]:
    return [event for event in column.own("out_of_memory", pool) if event["fatal"]]


def draw_curve(axes: Axes, column: Column, pool: str, pen: Pen, unit: Unit) -> None:
    steps = column.process["curve"]["step"]
    peaks = [level / unit.size for level in levels(column, pool, "peak")]
    ends = [level / unit.size for level in levels(column, pool, "end")]
    if steps[-1] == 0:
        steps = [i / max(1, len(steps) - 1) for i in range(len(steps))]
        axes.set_xticks([0, 1], ["start", "end"])
    axes.fill_between(steps, ends, step="pre", color=pen.colour, alpha=0.3, linewidth=0)
    axes.plot(steps, peaks, drawstyle="steps-pre", color=pen.colour, linewidth=1.2)
    axes.set_xlim(0, max(1, steps[-1]))
    for event in fatal_events(column, pool):
        if event["limit"]:
            limit = (event["limit"] - column.base(pool)) / unit.size
            axes.axhline(limit, color=style.ALARM, linewidth=1, linestyle="--")
        axes.plot(steps[-1], peaks[-1], "X", color=style.ALARM, markersize=9, clip_on=False)
    write_caption(axes, column, pool)


def write_caption(axes: Axes, column: Column, pool: str) -> None:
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
        axes.text(
            0.015,
            0.97,
            ": ".join(words),
            transform=axes.transAxes,
            va="top",
            fontsize=8.5,
            color=style.ALARM if is_alarm else "#444444",
            fontweight="bold" if is_alarm else "normal",
            bbox={"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1.5},
        )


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
