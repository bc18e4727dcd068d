"""Axes that draw their own scales.

matplotlib builds and measures several objects for each tick, which is most of the time that a
sheet of small panels takes. These draw all their ticks as one path, and reuse one label.
"""

from __future__ import annotations

from typing import Any, Mapping

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import IdentityTransform

# In points.
TICK, GAP = 3.5, 3.0
HALF_DIGIT, MOST_OVERHANG = 2.9, 10
X_TITLE_BELOW, Y_TITLE_ASIDE = 21, 36
POINTS_PER_X_TICK, POINTS_PER_Y_TICK = 55, 22


class Panel(Axes):
    """Its limits must be set. `set_xlabel` and `set_ylabel` work, but not the tick methods."""

    def __init__(self, figure: Figure, box: tuple[float, float, float, float]) -> None:
        """`box` is the left, bottom, width and height in inches."""
        width, height = figure.get_size_inches()
        super().__init__(figure, (box[0] / width, box[1] / height, box[2] / width, box[3] / height))
        figure.add_axes(self)
        self.set_axis_off()
        self.set_autoscale_on(False)
        self.shows_x_numbers = True
        self.shows_y_numbers = True
        self.named_x_ticks: Mapping[float, str] | None = None
        self._stamp = Text(transform=IdentityTransform(), rotation_mode="anchor", figure=figure)

    def draw(self, renderer: RendererBase) -> None:
        super().draw(renderer)
        point = renderer.points_to_pixels(1.0)
        assert isinstance(point, float)
        left, bottom, right, top = self.bbox.extents
        lines = [[(left, top), (left, bottom)], [(left, bottom), (right, bottom)]]

        x_ticks = self.named_x_ticks
        if x_ticks is None:
            count = (right - left) / point / POINTS_PER_X_TICK
            x_ticks = _ticks(self.get_xlim(), count, are_whole=True)
        for value, text in x_ticks.items():
            x = self.transData.transform((value, 0))[0]
            lines.append([(x, bottom), (x, bottom - TICK * point)])
            if self.shows_x_numbers:
                overhangs = len(text) * HALF_DIGIT > (right - x) / point + MOST_OVERHANG
                across = "right" if overhangs else "center"
                self._write(renderer, text, x, bottom - (TICK + GAP) * point, across, "top")
        count = (top - bottom) / point / POINTS_PER_Y_TICK
        for value, text in _ticks(self.get_ylim(), count, are_whole=False).items():
            y = self.transData.transform((0, value))[1]
            lines.append([(left, y), (left - TICK * point, y)])
            if self.shows_y_numbers:
                self._write(renderer, text, left - (TICK + GAP) * point, y, "right", "center")

        x, y = (left + right) / 2, bottom - X_TITLE_BELOW * point
        self._write(renderer, self.get_xlabel(), x, y, "center", "top")
        x, y = left - Y_TITLE_ASIDE * point, (bottom + top) / 2
        self._write(renderer, self.get_ylabel(), x, y, "center", "bottom", rotation=90)
        _stroke(renderer, lines)

    def _write(
        self,
        renderer: RendererBase,
        text: str,
        x: float,
        y: float,
        across: Any,
        down: Any,
        rotation: int = 0,
    ) -> None:
        if text:
            self._stamp.set_text(text)
            self._stamp.set_position((x, y))
            self._stamp.set_horizontalalignment(across)
            self._stamp.set_verticalalignment(down)
            self._stamp.set_rotation(rotation)
            self._stamp.draw(renderer)


def _ticks(limits: tuple[float, float], count: float, *, are_whole: bool) -> dict[float, str]:
    low, high = limits
    locator = MaxNLocator(max(4, int(count)), steps=[1, 2, 5, 10], integer=are_whole, min_n_ticks=1)
    values = [abs(value) for value in locator.tick_values(low, high) if low <= value <= high]
    if high >= 2e6:
        return {value: f"{value / 1e6:,g}M" if value else "0" for value in values}
    return {value: f"{value:,.7g}" for value in values}


def _stroke(renderer: RendererBase, lines: list[list[tuple[float, float]]]) -> None:
    pen = renderer.new_gc()
    pen.set_linewidth(0.8)
    pen.set_capstyle("projecting")
    pen.set_snap(True)
    path = Path([end for line in lines for end in line], [Path.MOVETO, Path.LINETO] * len(lines))
    renderer.draw_path(pen, path, IdentityTransform())
    pen.restore()
