"""Fills a folder with the sheets' PNG and SVG files, on several cores."""

from __future__ import annotations

import gc
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Callable

from matplotlib.figure import Figure

from peakgate.plots.figure import lay_out
from peakgate.plots.picture import Picture, not_drawn
from peakgate.plots.saving import own_settings, to_png, to_svg
from peakgate.plots.sheets import Sheet
from peakgate.support.files import write_atomically

MOST_WORKERS = 4

# Workers inherit the sheets. Each refers to whole runs, which are too large to send every time.
_sheets: list[Sheet] = []


def draw_sheets(sheets: list[Sheet], folder: Path) -> list[Picture | str]:
    """For each sheet, its picture or why it has none."""
    folder.mkdir(parents=True, exist_ok=True)
    workers = min(MOST_WORKERS, len(os.sched_getaffinity(0)), len(sheets))
    if workers <= 1:
        return [_draw(sheet, folder) for sheet in sheets]
    gc.freeze()  # Else each worker's collector goes through all that it inherits, many times.
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, context, _sheets.extend, (sheets,)) as pool:
        return list(pool.map(_draw_inherited, range(len(sheets)), [folder] * len(sheets)))


def _draw_inherited(index: int, folder: Path) -> Picture | str:
    return _draw(_sheets[index], folder)


def _draw(sheet: Sheet, folder: Path) -> Picture | str:
    return draw_files(lambda: lay_out(sheet), folder, sheet.stem, sheet.title)


def draw_files(make: Callable[[], Figure], folder: Path, stem: str, title: str) -> Picture | str:
    try:
        with own_settings():
            figure = make()
            write_atomically(folder / f"{stem}.png", to_png(figure))
            picture = to_svg(figure)
        write_atomically(folder / f"{stem}.svg", picture.svg)
    except Exception as error:  # One bad plot must not cost the others.
        return not_drawn(title, error)
    return picture
