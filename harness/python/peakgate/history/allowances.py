"""The allowance of a night that had no baseline. This mirrors analysis/tolerance.h."""

from __future__ import annotations

from peakgate.support.pools import family_of

# Share and floor.
DEFAULT_TOLERANCES = {
    "reserved": (0.05, 20 << 20),
    "heap": (0.05, 128 << 10),
    "rss": (0.10, 24 << 20),
    "private": (0.10, 24 << 20),
}
TENSOR_TOLERANCE = (0.01, 0)


def default_allowance(pool: str, level: float) -> float:
    share, floor = DEFAULT_TOLERANCES.get(family_of(pool), TENSOR_TOLERANCE)
    return max(floor, share * level)
