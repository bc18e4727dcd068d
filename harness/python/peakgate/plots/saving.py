"""Turns a figure into the bytes of a PNG file and the text of a compact SVG file."""

from __future__ import annotations

import io
import re
import warnings
from contextlib import contextmanager
from typing import Any, Iterator

import matplotlib as mpl
from matplotlib.figure import Figure

from peakgate.plots.picture import SIGNATURE, Picture

DPI = 100
SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # Of like widths, for a browser.
    "text.parse_math": False,  # A name may hold dollar signs.
    "axes.titley": 1.0,  # Else it is searched for at each drawing.
    "svg.fonttype": "none",
    "svg.hashsalt": SIGNATURE,  # The same figure gives the same file.
}
_PATH_DATA = re.compile(r'<path d="[^"]*"')
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


@contextmanager
def own_settings() -> Iterator[None]:
    """In place of the user's matplotlibrc. Lay out and save a figure inside it."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(SETTINGS)
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def to_png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=DPI, metadata={"Software": SIGNATURE})
    return file.getvalue()


def to_svg(figure: Figure) -> Picture:
    file = io.StringIO()
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    svg = file.getvalue()
    svg = _PATH_DATA.sub(_compact, svg[svg.index("<svg") :])
    svg = re.sub(r"\n +<", "\n<", svg)
    width, height = (round(DPI * inches) for inches in figure.get_size_inches())
    return Picture(f"<!-- {SIGNATURE} -->\n{svg}", width, height)


def _compact(path: re.Match[str]) -> str:
    return _SPARE_DIGITS.sub("", path[0]).replace(" \nL ", "L").replace(" \n", " ")
