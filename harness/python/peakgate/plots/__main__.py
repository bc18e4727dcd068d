"""Usage: python -m peakgate.plots RESULT.json FOLDER"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from peakgate.plots.folder import draw_sheets
from peakgate.plots.picture import remove_earlier_plots
from peakgate.plots.sheets import read_sheets
from peakgate.support.errors import InputError, writing


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m peakgate.plots")
    parser.add_argument("result", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    try:
        sheets = read_sheets(arguments.result)
        with writing(arguments.folder):
            remove_earlier_plots(arguments.folder)
            drawings = draw_sheets(sheets, arguments.folder)
    except InputError as error:
        parser.exit(2, f"peakgate: {error}\n")
    if problems := [drawing for drawing in drawings if isinstance(drawing, str)]:
        sys.exit("\n".join(f"peakgate: {problem}" for problem in problems))


if __name__ == "__main__":
    main()
