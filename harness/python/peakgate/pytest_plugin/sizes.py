"""Sizes, read as the peakgate program reads them.

The program is not asked, since a test's fixtures may have mocked `subprocess` by then.
"""

from __future__ import annotations

import numbers
import re

from ..support.text import brief

UNITS = {"": 1, "b": 1}
for power, prefix in enumerate("kmgt", 1):
    UNITS[prefix] = UNITS[f"{prefix}i"] = UNITS[f"{prefix}ib"] = 1024**power
    UNITS[f"{prefix}b"] = 1000**power
ADVICE = "use bytes, or K, M, G, T, KiB, MiB, GiB, TiB, kB, MB, GB, TB"
LARGEST = 2**53
# What follows the number always matches, so a failure never sends the search back through it.
_SIZE = re.compile(r"(-?)([0-9]+\.?[0-9]*|\.[0-9]+)[ \t]*(.*)", re.DOTALL)


def parse_size(size: object) -> int:
    """Takes a text or a whole number of bytes. Raises ValueError, with the cause."""
    text = _as_text(size)
    parts = _SIZE.fullmatch(text.strip(" \t"))
    if parts is None:
        cause = f"it does not start with a number; {ADVICE}"
    elif parts[1]:
        cause = "it is negative"
    elif parts[3].startswith(","):
        cause = "a comma is ambiguous; write 1500 or 1.5"
    elif parts[3].lower() not in UNITS:
        cause = f"unknown unit; {ADVICE}"
    else:
        unit = UNITS[parts[3].lower()]
        count = float(parts[2]) * unit
        if count <= LARGEST and (unit > 1 or "." not in parts[2]):
            return int(count + 0.5)
        cause = (
            "it is too large" if count > LARGEST else "bytes are whole; add a unit, as in 1.5GiB"
        )
    shown = repr(size) if isinstance(size, str) else text
    raise ValueError(f"{brief(shown)} is not a size: {cause}")


def _as_text(size: object) -> str:
    if isinstance(size, bool) or not isinstance(size, numbers.Real):
        return str(size)
    try:
        number = float(size)
    except OverflowError:
        raise ValueError("a number that large is not a size: it is out of range") from None
    return f"{number:.0f}" if number.is_integer() else str(number)
