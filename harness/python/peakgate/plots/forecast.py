"""The panel that carries the measured growth on to the capacity."""

from __future__ import annotations

from peakgate.plots import style
from peakgate.plots.axes import Panel
from peakgate.plots.sheets import Column
from peakgate.plots.style import Pen, Unit
from peakgate.support.pools import labelled
from peakgate.support.text import format_size


def draw_forecast(axes: Panel, column: Column, pen: Pen, unit: Unit) -> None:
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
