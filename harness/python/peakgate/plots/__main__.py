"""Usage: python -m peakgate.plots RESULT.json FOLDER"""

from __future__ import annotations

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from peakgate.plots.figure import draw, is_own_plot
from peakgate.plots.sheets import read_sheets

MOST_WORKERS = 4


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m peakgate.plots")
    parser.add_argument("result", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    sheets = read_sheets(arguments.result)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    # An earlier result's plot would pass for this one's. The folder may hold the user's files too.
    for stale in filter(is_own_plot, arguments.folder.glob("*.png")):
        stale.unlink()
    workers = min(MOST_WORKERS, len(os.sched_getaffinity(0)), max(1, len(sheets)))
    with ProcessPoolExecutor(workers) as pool:
        list(pool.map(draw, sheets, repeat(arguments.folder)))


if __name__ == "__main__":
    main()
