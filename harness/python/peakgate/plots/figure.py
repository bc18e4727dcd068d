"""Lays a sheet out: a row for each pool, a column for each variant, and the epoch peaks."""

from __future__ import annotations

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from peakgate.plots import panels, style, timeline
from peakgate.plots.axes import Panel
from peakgate.plots.points import epoch_peaks, limits_of, points_of
from peakgate.plots.sheets import Column, Sheet
from peakgate.plots.style import Pen, Unit
from peakgate.support.pools import is_estimate, is_host_pool, is_tensor_pool, is_virtual, labelled
from peakgate.support.text import clipped

# In inches.
CURVE_WIDTH, PEAKS_WIDTH, ROW_HEIGHT = 4.6, 2.6, 1.55
COLUMN_GAP, ROW_GAP, FORECAST_GAP = 0.25, 0.2, 0.6
LEFT, RIGHT, TOP, BOTTOM = 1.1, 0.25, 1.05, 0.95
TITLE_LETTERS_PER_INCH = 8
# A picture's memory goes by its area. There is room for 16 GPUs and for any scenario's variants.
MOST_ROWS, MOST_COLUMNS = 36, 8


def lay_out(sheet: Sheet) -> Figure:
    shown, pools = list(sheet.columns), sheet.pools
    is_cut = len(shown) > MOST_COLUMNS or len(pools) > MOST_ROWS
    # The fix and the host's pools come last, and stay.
    host = min(sum(map(is_host_pool, pools)), MOST_ROWS)
    del shown[MOST_COLUMNS - 1 : -1], pools[MOST_ROWS - host : len(pools) - host]
    columns = [(c, style.pen_for(c.run.variant, i)) for i, c in enumerate(shown)]
    shades = timeline.shades_of(column.process.curve for column in shown)
    curve_width = CURVE_WIDTH * (1.5 if len(columns) == 1 else 1)
    width = LEFT + curve_width * len(columns) + PEAKS_WIDTH + RIGHT
    has_forecast = any(column.forecast for column in shown)
    height = TOP + ROW_HEIGHT * len(pools) - ROW_GAP + BOTTOM
    height += (ROW_HEIGHT + FORECAST_GAP) * has_forecast
    figure = Figure(figsize=(width, height))

    def row_at(bottom: float, row_height: float, widths: list[float]) -> list[Panel]:
        row = [
            Panel(figure, (LEFT + i * curve_width, bottom, panel_width, row_height))
            for i, panel_width in enumerate(widths)
        ]
        for axes in row[1:]:
            axes.shows_y_numbers = False
        return row

    curve_widths = [curve_width - COLUMN_GAP] * len(columns)
    grid = []
    for index, pool in enumerate(pools):
        bottom = height - TOP - ROW_HEIGHT * (index + 1) + ROW_GAP
        grid.append(row_at(bottom, ROW_HEIGHT - ROW_GAP, [*curve_widths, PEAKS_WIDTH]))
        draw_row(grid[-1], pool, columns, shades)
        for axes in grid[-1]:
            axes.shows_x_numbers = pool == pools[-1]
    for column, top, last in zip(shown, grid[0], grid[-1]):
        top.set_title(heading(column), pad=18, fontweight="bold")
        timeline.label_epochs(top, column.process.curve)
        last.set_xlabel("step" if column.process.curve.step[-1] else "no steps were seen")
    grid[0][-1].set_title("epoch peaks", pad=18, fontweight="bold")
    grid[-1][-1].set_xlabel("epoch")
    if has_forecast:
        draw_forecast_row(row_at(BOTTOM, ROW_HEIGHT, curve_widths), columns)

    title = clipped(
        sheet.title + " (in part)" * is_cut, int(TITLE_LETTERS_PER_INCH * (width - LEFT))
    )
    figure.suptitle(title, x=LEFT / width, y=1 - 0.12 / height, ha="left", fontsize=14)
    keys = legend(columns, shades)
    figure.legend(handles=keys, loc="lower center", ncol=min(len(keys), 8), frameon=False)
    return figure


def draw_row(
    row: list[Panel], pool: str, columns: list[tuple[Column, Pen]], shades: dict[str, str]
) -> None:
    measured = []
    for axes, (column, pen) in zip(row, columns):
        if pool in column.process.curve.pools:
            measured.append((axes, column, pen, points_of(column, pool), epoch_peaks(column, pool)))
        else:
            axes.text(0.5, 0.5, "not measured", transform=axes.transAxes, ha="center")
            axes.named_x_ticks = {}
    highest = 2  # So that no tick is at a fraction of a byte.
    for _, column, _, points, peaks in measured:
        levels = [*(point.peak for point in points), *peaks.measured, *peaks.allowed]
        highest = max(highest, *levels, *limits_of(column, pool))
    unit = Unit.fitting(highest)
    for axes in row:
        axes.set_ylim(0, 1.22 * highest / unit.size)  # Room for the caption.
    for axes, column, pen, points, _ in measured:
        timeline.mark_epochs_and_phases(axes, column.process.curve, shades)
        panels.draw_curve(axes, column, pool, points, pen, unit)
        panels.caption_findings(axes, column, pool)
    panels.draw_epoch_peaks(row[-1], [(peaks, pen) for _, _, pen, _, peaks in measured], unit)
    if all(column.process.has_one_peak_for_all_epochs(pool) for _, column, *_ in measured):
        row[-1].named_x_ticks = {0: "highest of all"}
    above = " above start" * any(column.is_above_start(pool) for _, column, *_ in measured)
    device = columns[0][0].run.device
    about = ", an estimate" * is_estimate(pool, device)
    row[0].set_ylabel(f"{describe_pool(pool, device)}\n{unit.name}{above}{about}")


def draw_forecast_row(row: list[Panel], columns: list[tuple[Column, Pen]]) -> None:
    forecasts = filter(None, (column.forecast for column, _ in columns))
    highest = max(max(1, forecast.capacity, forecast.peak) for forecast in forecasts)
    unit = Unit.fitting(highest)
    for axes, (column, pen) in zip(row, columns):
        axes.set_ylim(0, 1.45 * highest / unit.size)
        panels.draw_forecast(axes, column, pen, unit)
    row[0].set_ylabel(f"FORECAST\n{unit.name}")


def describe_pool(pool: str, device: str) -> str:
    if is_host_pool(pool):
        return f"HOST\n{style.label(pool)}" + " tensors" * is_tensor_pool(pool)
    if is_virtual(device):
        return f"VIRTUAL GPU\n{style.label(pool)}"
    return f"DEVICE\n{labelled(style.label(pool))}"


def heading(column: Column) -> str:
    run = column.run
    state = run.account.status.name
    if run.outcome in ("failed", "timed_out"):
        state = run.outcome.replace("_", " ")
    if state == "regression" and run.regressions and not column.regressions:
        state = "regression elsewhere"
    return state if run.command else f"{style.label(run.variant)}: {state}"


def legend(columns: list[tuple[Column, Pen]], shades: dict[str, str]) -> list[Artist]:
    keys: list[Artist] = [
        Line2D([], [], color="#555555", label="peak in the step"),
        Patch(color=style.tint("#555555"), label="held after it"),
    ]
    keys += [Patch(color=shade, label=style.label(phase)) for phase, shade in shades.items()]
    for column, pen in columns:
        label = "measured" if column.run.command else style.label(column.run.variant)
        keys.append(Line2D([], [], color=pen.colour, marker=pen.marker, linewidth=0, label=label))
    if any(column.process.epoch_peaks for column, _ in columns):
        keys.append(Line2D([], [], color=style.BASELINE, linewidth=1, label="baseline"))
        keys.append(Patch(color=style.ALLOWANCE, label="allowance"))
    return keys
