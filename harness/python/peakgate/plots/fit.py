"""Draws what each trial of `peakgate fit` needed, by kind, against its value and the capacity."""

from __future__ import annotations

import math

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from peakgate.plots import style
from peakgate.support.result import Fit, Search, Trial

MOST_PANELS, MOST_COLUMNS = 12, 3
LEGEND_INCHES = 0.5
REST = "not tensors"
# As in page.css, and in the order of a stack.
COLOURS = {
    "parameters": "#7fb2dc",
    "buffers": "#c3e1f5",
    "optimizer": "#7fcdb4",
    "other": "#c4c8ce",
    REST: "#e6e6e6",
    "inputs": "#f5ec8a",
    "gradients": "#e0a9c8",
    "activations": "#f0b04f",
    "temporaries": "#e8875a",
}


def lay_out_fit(fit: Fit) -> Figure:
    searches = fit.searches[:MOST_PANELS]
    columns = min(len(searches), MOST_COLUMNS if len(searches) != 4 else 2)
    rows = math.ceil(len(searches) / columns)
    height = LEGEND_INCHES + 3.2 * rows
    layout = ConstrainedLayoutEngine(
        rect=(0, LEGEND_INCHES / height, 1, 1 - LEGEND_INCHES / height)
    )
    figure = Figure(figsize=(max(7.5, 4.3 * columns), height), layout=layout)
    unit = style.Unit.fitting(max(search.capacity for search in searches))
    for number, search in enumerate(searches):
        axes = figure.add_subplot(rows, columns, number + 1)
        trials = sorted((t for t in fit.trials if t.search == number), key=lambda t: t.value)
        draw_search(axes, search, trials, unit)
        axes.set_xlabel(fit.range.name)
    keys: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        keys.update(zip(labels, handles))
    figure.legend(list(keys.values()), list(keys), loc="lower center", ncols=5, frameon=False)
    return figure


def draw_search(axes: Axes, search: Search, trials: list[Trial], unit: style.Unit) -> None:
    fitting = [trial for trial in trials if trial.outcome == "fits"]
    values = [trial.value for trial in fitting]
    parts = [{**t.kinds, REST: max(0, t.needed - sum(t.kinds.values()))} for t in fitting]
    floor = [0.0] * len(fitting)
    for kind, colour in COLOURS.items():
        top = [below + part.get(kind, 0) / unit.size for below, part in zip(floor, parts)]
        if top != floor:
            edges = values if len(values) > 1 else [values[0] - 0.3, values[0] + 0.3]
            copies = len(edges) // len(values)
            axes.fill_between(edges, floor * copies, top * copies, color=colour, lw=0, label=kind)
        floor = top
    axes.plot(values, floor, "o", color=style.BASELINE, ms=4, label="fits", clip_on=False)
    limit = search.limit / unit.size
    if over := [trial.value for trial in trials if trial.outcome == "out_of_memory"]:
        axes.plot(
            over, [limit] * len(over), "x", color=style.ALARM, label="runs out", clip_on=False
        )
    axes.axhline(search.capacity / unit.size, color=style.BASELINE, lw=1, label="capacity")
    if search.limit < search.capacity:
        axes.axhline(limit, color=style.BASELINE, lw=1, ls="--", label="less the headroom")
    choices = (f"{name} {style.label(value)}" for name, value in search.choices.items())
    axes.set_title(", ".join([search.memory, *choices]), fontsize=9)
    axes.set_ylim(0, max(1, search.capacity) / unit.size * 1.08)
    axes.set_ylabel(f"peak, {unit.name}")
    axes.locator_params(axis="x", integer=True)
    axes.spines[["top", "right"]].set_visible(False)
