"""Draws a subject's peaks over its nights: a row for each pool, with the findings marked."""

from __future__ import annotations

import math
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from peakgate.history.analysis import Finding, Series, Subject
from peakgate.history.phrases import night_label, share_or_size
from peakgate.plots.saving import own_settings, to_png
from peakgate.plots.style import ALARM, ALLOWANCE, BASELINE, Unit
from peakgate.support import pools
from peakgate.support.text import brief

SETTINGS: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}
PEAK, OTHER_PROCESS, STEP_DOWN = "#0072b2", "#999999", "#007a59"
CREEP, CREEP_TEXT = "#fbe3b5", "#7a5200"
# In inches.
WIDTH, ROW_HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 9.6, 1.3, 1.15, 0.5, 0.55, 0.95
MOST_ROWS, MOST_TICKS, MOST_DOTS = 24, 7, 120
MOST_MARKS = 30  # More would hide the curve.
LETTER_WIDTH = 0.0085  # Of a label, as a share of the axis.


def draw_all(findings: dict[Subject, list[Finding]]) -> dict[Subject, bytes]:
    """A PNG file for each subject that has figures."""
    with own_settings(), mpl.rc_context(SETTINGS):
        return {
            subject: to_png(lay_out(subject, own))
            for subject, own in findings.items()
            if any(run.peaks for run in subject.runs)
        }


def lay_out(subject: Subject, findings: list[Finding]) -> Figure:
    by_pool: dict[str, list[Series]] = {}
    for series in subject.series():
        by_pool.setdefault(series.pool, []).append(series)
    shown = list(by_pool)[:MOST_ROWS]
    height = TOP + ROW_HEIGHT * len(shown) + BOTTOM
    figure = Figure(figsize=(WIDTH, height))
    margins = {
        "left": LEFT / WIDTH,
        "right": 1 - RIGHT / WIDTH,
        "top": 1 - TOP / height,
        "bottom": BOTTOM / height,
        "hspace": 0.18,
    }
    rows = figure.subplots(len(shown), squeeze=False, gridspec_kw=margins)[:, 0]
    for axes, pool in zip(rows, shown):
        draw_pool(axes, subject, by_pool[pool], [f for f in findings if f.pool == pool])
    label_nights(rows[-1], subject)
    title = f"{brief(subject.name, 50)} on {brief(subject.device, 30)}"
    figure.suptitle(title, x=LEFT / WIDTH, y=1 - 0.12 / height, ha="left", fontsize=13)
    keys = [
        Line2D([], [], color=PEAK, label="peak"),
        Line2D([], [], color=BASELINE, linewidth=0.8, linestyle=":", label="baseline"),
        Patch(color=ALLOWANCE, label="allowance"),
        Line2D([], [], color=ALARM, linestyle="--", label="step"),
        Patch(color=CREEP, label="creep"),
        Line2D([], [], color=ALARM, marker="x", linewidth=0, label="gate failed"),
    ]
    if any(len(processes) > 1 for processes in by_pool.values()):
        keys.append(Line2D([], [], color=OTHER_PROCESS, label="other processes"))
    figure.legend(handles=keys, loc="lower center", ncol=len(keys), frameon=False)
    return figure


def draw_pool(axes: Axes, subject: Subject, lines: list[Series], findings: list[Finding]) -> None:
    """The process of the first finding, else the first process, is drawn in full."""
    by_process = {series.process: series for series in lines}
    lead = next((by_process[f.process] for f in findings if f.process in by_process), lines[0])
    figures = [peak.peak for series in lines for peak in series.peaks]
    figures += [size for p in lead.peaks for size in (p.baseline, p.allowed) if size is not None]
    unit = Unit.fitting(max(figures))

    def scaled(size: int | None) -> float:
        return math.nan if size is None else size / unit.size

    for series in lines:
        is_lead = series is lead
        axes.plot(
            series.places,
            [scaled(peak.peak) for peak in series.peaks],
            color=PEAK if is_lead else OTHER_PROCESS,
            linewidth=1.3 if is_lead else 0.7,
            marker="o" if is_lead and len(series.places) <= MOST_DOTS else "",
            markersize=2.5,
            zorder=3 + is_lead,
        )
    baselines = [scaled(peak.baseline) for peak in lead.peaks]
    allowed = [scaled(peak.allowed) for peak in lead.peaks]
    axes.fill_between(lead.places, baselines, allowed, step="mid", color=ALLOWANCE, linewidth=0)
    axes.step(lead.places, baselines, where="mid", color=BASELINE, linewidth=0.8, linestyle=":")

    # A flat line gets a scale on which it looks flat.
    low, high = min(figures), max(figures)
    span = max(high - low, 3 * pools.default_allowance(lead.pool, high), 1)
    axes.set_ylim(scaled(low) - 0.16 * span / unit.size, scaled(low) + 1.45 * span / unit.size)
    axes.set_xlim(-0.5, len(subject.nights) - 0.5)
    axes.set_xticks([])
    axes.locator_params(axis="y", nbins=4)
    process = f"\n{brief(lead.process, 14)}" if len(lines) > 1 else ""
    scale = unit.name + " above start" * (pools.is_above_start(lead.pool))
    scale += ", an estimate" * pools.is_estimate(lead.pool, subject.device)
    axes.set_ylabel(f"{brief(lead.pool, 18)}{process}\n{scale}")
    axes.yaxis.set_label_coords(-0.07, 0.5)
    mark_failures(axes, subject, lead.pool)
    mark_changes(axes, subject, [finding for finding in findings if finding.kind != "failing"])


def mark_failures(axes: Axes, subject: Subject, pool: str) -> None:
    """Along the foot of the pool that failed first, since the peak may not show the failure."""
    places = [i for i, run in enumerate(subject.runs) if run.failure and run.failure.pool == pool]
    foot = axes.get_xaxis_transform()
    axes.plot(places, [0.045] * len(places), "x", color=ALARM, markersize=4, transform=foot)


def mark_changes(axes: Axes, subject: Subject, changes: list[Finding]) -> None:
    """Where labels would overlap, the finding that is listed first has one."""
    count = len(subject.nights)
    labelled: list[tuple[str, float, float]] = []
    # Processes tend to change together, and a mark that is drawn again shows nothing more.
    distinct: dict[object, Finding] = {}
    for change in changes:
        distinct.setdefault((change.kind, change.first, change.last, change.size > 0), change)
    for change in list(distinct.values())[:MOST_MARKS]:
        first = change.first or 0
        if change.kind == "creep":
            axes.axvspan(first, change.last, color=CREEP, linewidth=0, alpha=0.6, zorder=0)
            place, height, colour = float(first), 0.99, CREEP_TEXT
            text = f"creep {share_or_size(change)}"
        else:
            place, height = (first + change.last) / 2, 0.86
            colour = ALARM if change.size > 0 else STEP_DOWN
            axes.axvline(place, ymax=height, color=colour, linestyle="--", linewidth=1)
            text = f"{share_or_size(change)} by {night_label(change.bad)}"
        share = (place + 0.5) / count
        width = LETTER_WIDTH * (len(text) + 2)
        is_near_end = share > 1 - width
        left = share - width * is_near_end
        taken = ((start, end) for kind, start, end in labelled if kind == change.kind)
        if all(left > end or left + width < start for start, end in taken):
            labelled.append((change.kind, left, left + width))
            axes.text(
                *(share, height, f" {text} "),
                transform=axes.transAxes,
                ha="right" if is_near_end else "left",
                va="top",
                color=colour,
                fontsize=8.5,
                bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0},
            )


def label_nights(axes: Axes, subject: Subject) -> None:
    last = len(subject.nights) - 1
    places = sorted({round(tick * last / (MOST_TICKS - 1)) for tick in range(MOST_TICKS)})
    nights = [subject.nights[place] for place in places]
    labels = [f"{night.time:%Y-%m-%d}\n{(night.commit or '')[:7]}" for night in nights]
    axes.set_xticks(places, labels)
