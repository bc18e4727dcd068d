"""Sizes, read as the peakgate program reads them."""

from __future__ import annotations

import numbers
import re

UNITS = {"": 1, "b": 1}
for power, prefix in enumerate("kmgt", 1):
    UNITS[prefix] = UNITS[f"{prefix}i"] = UNITS[f"{prefix}ib"] = 1024**power
    UNITS[f"{prefix}b"] = 1000**power
ADVICE = "use bytes, or K, M, G, T, KiB, MiB, GiB, TiB, kB, MB, GB, TB"


def parse_size(size: object) -> int:
    """Takes a text or a whole number of bytes. Raises ValueError, with the cause."""
    is_whole = isinstance(size, numbers.Real) and not isinstance(size, bool) and size % 1 == 0
    text = f"{size:.0f}" if is_whole else str(size)
    parts = re.fullmatch(r"(-?)([0-9]+\.?[0-9]*|\.[0-9]+)[ \t]*(.*)", text.strip(" \t"))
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
        if count <= 2**53 and (unit > 1 or "." not in parts[2]):
            return int(count + 0.5)
        cause = "it is too large" if count > 2**53 else "bytes are whole; add a unit, as in 1.5GiB"
    raise ValueError(f"{size!r} is not a size: {cause}")
