"""What a pool's name says about how it is judged. This mirrors analysis/pools.h and tolerance.h."""

from __future__ import annotations

ABOVE_START = ("heap", "rss", "private")
# Share and floor, for a night that had no baseline to give it an allowance.
DEFAULT_TOLERANCES = {
    "reserved": (0.05, 20 << 20),
    "heap": (0.05, 128 << 10),
    "rss": (0.10, 24 << 20),
    "private": (0.10, 24 << 20),
}
TENSOR_TOLERANCE = (0.01, 0)
CAUSES_FIRST = ("cuda", "sim", "cpu", "heap", "reserved", "rss", "private")


def family(pool: str) -> str:
    return "reserved" if pool.endswith("/reserved") else pool.partition(":")[0]


def is_tensor_pool(pool: str) -> bool:
    return family(pool) in ("cpu", "sim", "cuda")


def is_cause_pool(pool: str) -> bool:
    return is_tensor_pool(pool) or pool == "heap"


def default_allowance(pool: str, level: float) -> float:
    share, floor = DEFAULT_TOLERANCES.get(family(pool), TENSOR_TOLERANCE)
    return max(floor, share * level)


def rank(pool: str) -> tuple[int, str]:
    kind = family(pool)
    return CAUSES_FIRST.index(kind) if kind in CAUSES_FIRST else len(CAUSES_FIRST), pool
