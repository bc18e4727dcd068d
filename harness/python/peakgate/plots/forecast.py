"""The panel that carries the measured growth on to the capacity."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes

from peakgate.plots import style
from peakgate.plots.sheets import Column
from peakgate.plots.style import Pen, Unit


def forecast_of(column: Column) -> dict[str, Any] | None:
    """The soonest of those that the terminal shows."""
    if column.run["outcome"] == "out_of_memory":
        return None
    for forecast in column.run.get("forecasts", []):
        if forecast["process"] == column.process["role"] and forecast["shown"]:
            return dict(forecast)
    return None


def draw_forecast(axes: Axes, column: Column, pen: Pen, unit: Unit) -> None:
    forecast = forecast_of(column)
    if forecast is None:
        axes.text(0.5, 0.5, "no growth to forecast", transform=axes.transAxes, ha="center")
        axes.set_xticks([])
        return
    start, steps, peak = forecast["start"], forecast["steps"], forecast["peak"]
    by_epoch = [e["phases"].get(forecast["phase"], {"steps": 0}) for e in column.process["epochs"]]
    combine = sum if forecast["shape"] == "leak" else max
    measured = min(steps, combine(phase["steps"] for phase in by_epoch))
    reached = (start + forecast["bytes_per_step"] * measured) / unit.size
    axes.plot([0, measured], [start / unit.size, reached], color=pen.colour, linewidth=3)
    axes.plot([measured, steps], [reached, peak / unit.size], color=pen.colour, linestyle=":")
    axes.axhline(forecast["capacity"] / unit.size, color=style.ALARM, linewidth=1, linestyle="--")
    axes.set_xlim(0, 1.03 * steps)
    axes.set_xlabel(f"{forecast['phase']} steps: measured, then forecast")

    memory = "the host" if forecast["pool"] == "rss" else forecast["pool"]
    memory += " (simulated)" * memory.startswith("sim:")
    capacity = style.format_size(forecast["capacity"])
    caption = f"{memory} never runs out of {capacity}:\nthe epoch ends first"
    if moment := forecast["runs_out"]:
        axes.plot(steps, peak / unit.size, "X", color=style.ALARM, markersize=9, clip_on=False)
        caption = f"{memory} runs out of {capacity}\nin epoch {moment['epoch']}, "
        caption += f"{moment['phase']} step {moment['step']}"
    style.write_caption(axes, caption, is_alarm=bool(moment))
