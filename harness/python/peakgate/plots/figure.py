"""Lays a sheet out: a row for each pool, a column for each variant, and the epoch peaks."""

from __future__ import annotations

from itertools import cycle
from pathlib import Path

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from peakgate.plots import panels, style, timeline
from peakgate.plots.forecast import draw_forecast, forecast_of
from peakgate.plots.sheets import ABOVE_START, HOST_POOLS, Column, Sheet
from peakgate.plots.style import Pen, Unit

SIGNATURE = "peakgate plots"
SETTINGS = {
    "font.size": 9,
    "text.parse_math": False,  # A name may hold dollar signs.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
}
# In inches.
CURVE_WIDTH, PEAKS_WIDTH, ROW_HEIGHT = 4.6, 2.6, 1.55
FORECAST_GAP = 0.6
LEFT, RIGHT, TOP, BOTTOM = 1.3, 0.25, 1.05, 0.95


def is_own_plot(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(512)


def draw(sheet: Sheet, folder: Path) -> None:
    mpl.rcdefaults()
    with mpl.rc_context(SETTINGS):  # type: ignore[arg-type, unused-ignore]
        figure = lay_out(sheet)
        figure.savefig(folder / sheet.file_name, dpi=100, metadata={"Software": SIGNATURE})


def lay_out(sheet: Sheet) -> Figure:
    columns = [(c, style.pen_for(c.run["variant"], i)) for i, c in enumerate(sheet.columns)]
    phases = dict.fromkeys(p for c, _ in columns for p in timeline.side_phases(c.process["curve"]))
    shades = dict(zip(phases, cycle(style.PHASE_SHADES)))
    curve_width = CURVE_WIDTH * (1.5 if len(columns) == 1 else 1)
    width = LEFT + curve_width * len(columns) + PEAKS_WIDTH + RIGHT
    has_forecast = any(forecast_of(column) for column in sheet.columns)
    bottom_margin = BOTTOM + (ROW_HEIGHT + FORECAST_GAP) * has_forecast
    height = TOP + ROW_HEIGHT * len(sheet.pools) + bottom_margin

    figure = Figure(figsize=(width, height))
    grid = figure.subplots(
        len(sheet.pools),
        len(columns) + 1,
        squeeze=False,
        sharey="row",
        gridspec_kw={
            "width_ratios": [curve_width] * len(columns) + [PEAKS_WIDTH],
            "left": LEFT / width,
            "right": 1 - RIGHT / width,
            "top": 1 - TOP / height,
            "bottom": bottom_margin / height,
            "wspace": 0.07,
            "hspace": 0.16,
        },
    )
    for pool, row in zip(sheet.pools, grid):
        draw_row(list(row), pool, columns, shades)
        for axes in row:
            axes.tick_params(labelbottom=pool == sheet.pools[-1])
    for (column, _), top, bottom in zip(columns, grid[0], grid[-1]):
        top.set_title(heading(column), pad=18, fontweight="bold")
        timeline.label_epochs(top, column.process["curve"])
        bottom.set_xlabel("step" if column.process["curve"]["step"][-1] else "no steps were seen")
    grid[0][-1].set_title("epoch peaks", pad=18, fontweight="bold")
    grid[-1][-1].set_xlabel("epoch")

    if has_forecast:
        boxes = [axes.get_position() for axes in grid[-1][:-1]]
        places = [(box.x0, BOTTOM / height, box.width, ROW_HEIGHT / height) for box in boxes]
        draw_forecast_row([figure.add_axes(place) for place in places], columns)

    figure.align_ylabels(grid[:, 0])
    figure.suptitle(sheet.title, x=LEFT / width, y=1 - 0.12 / height, ha="left", fontsize=14)
    keys = legend(columns, shades)
    figure.legend(handles=keys, loc="lower center", ncol=min(len(keys), 8), frameon=False)
    return figure


def draw_row(
    row: list[Axes], pool: str, columns: list[tuple[Column, Pen]], shades: dict[str, str]
) -> None:
    measured = [(c, pen) for c, pen in columns if pool in c.process["curve"]["pools"]]
    highest = max(panels.highest_level(column, pool) for column, _ in measured)
    unit = Unit.fitting(highest)
    for axes, (column, pen) in zip(row, columns):
        if pool in column.process["curve"]["pools"]:
            timeline.mark_epochs_and_phases(axes, column.process["curve"], shades)
            panels.draw_curve(axes, column, pool, pen, unit)
        else:
            axes.text(0.5, 0.5, "not measured", transform=axes.transAxes, ha="center")
    panels.draw_epoch_peaks(row[-1], measured, pool, unit)
    row[0].set_ylim(0, 1.22 * highest / unit.size)  # Room for the caption.
    row[0].set_ylabel(f"{describe_pool(pool)}\n{unit.name}{' above start' * (pool in ABOVE_START)}")


def draw_forecast_row(row: list[Axes], columns: list[tuple[Column, Pen]]) -> None:
    forecasts = filter(None, (forecast_of(column) for column, _ in columns))
    highest = max(max(forecast["capacity"], forecast["peak"]) for forecast in forecasts)
    unit = Unit.fitting(highest)
    for axes, (column, pen) in zip(row, columns):
        draw_forecast(axes, column, pen, unit)
        axes.set_ylim(0, 1.45 * highest / unit.size)
        axes.tick_params(labelleft=axes is row[0])
    row[0].set_ylabel(f"FORECAST\n{unit.name}")


def describe_pool(pool: str) -> str:
    if pool in HOST_POOLS:
        return f"HOST\n{'cpu tensors' if pool == 'cpu' else pool}"
    return f"DEVICE\n{pool}{' (simulated)' * pool.startswith('sim:')}"


def heading(column: Column) -> str:
    run = column.run
    state = run["outcome"].replace("_", " ") if run["outcome"] != "completed" else run["verdict"]
    if state == "unjudged" and not run["reason"]:
        state = "measured"
    if run["command"]:
        return str(state)
    return f"{run['variant']}: {state}" + (" (canary)" if run["canary"] else "")


def legend(columns: list[tuple[Column, Pen]], shades: dict[str, str]) -> list[Artist]:
    keys: list[Artist] = [
        Line2D([], [], color="#555555", label="peak in the step"),
        Patch(color=style.tint("#555555"), label="held after it"),
    ]
    keys += [Patch(color=shade, label=phase) for phase, shade in list(shades.items())[:6]]
    for column, pen in columns:
        label = "measured" if column.run["command"] else column.run["variant"]
        keys.append(Line2D([], [], color=pen.colour, marker=pen.marker, linewidth=0, label=label))
    if any(column.process["epoch_peaks"] for column, _ in columns):
        keys.append(Line2D([], [], color=style.BASELINE, linewidth=1, label="baseline"))
        keys.append(Patch(color=style.ALLOWANCE, label="allowance"))
    return keys
