"""What a pool's name says about it. This mirrors analysis/pools.h."""

from __future__ import annotations

from typing import Iterable

ABOVE_START = ("heap", "rss", "private")
VIRTUAL_PREFIX = "virtual-"
HOST_POOLS = ("cpu", *ABOVE_START)
_FAMILIES_BY_CAUSE = ("cuda", "sim", "cpu", "heap", "reserved", "rss", "private")


def family_of(pool: str) -> str:
    return "reserved" if pool.endswith("/reserved") else pool.partition(":")[0]


def is_tensor_pool(pool: str) -> bool:
    return family_of(pool) in ("cpu", "sim", "cuda")


def is_cause_pool(pool: str) -> bool:
    """Where memory is held. The other pools only follow these."""
    return is_tensor_pool(pool) or pool == "heap"


def is_virtual(device: str) -> bool:
    return device.startswith(VIRTUAL_PREFIX)


def is_estimate(pool: str, device: str) -> bool:
    return is_virtual(device) and family_of(pool) == "reserved"


def labelled(pool_or_device: str, device: str = "") -> str:
    """`device` is that of the pool's run."""
    if is_estimate(pool_or_device, device):
        return f"{pool_or_device} (virtual, an estimate)"
    if is_virtual(device) and family_of(pool_or_device) == "cuda":
        return f"{pool_or_device} (virtual)"
    return pool_or_device + " (simulated)" * (family_of(pool_or_device) == "sim")


def in_reading_order(pools: Iterable[str]) -> list[str]:
    """Device pools first, then the host's from cause to symptom."""
    present = set(pools)
    return sorted(present.difference(HOST_POOLS)) + [p for p in HOST_POOLS if p in present]


def causes_first(pool: str) -> tuple[int, str]:
    """A key to sort by. Pools that this release does not know come last."""
    families = (*_FAMILIES_BY_CAUSE, family_of(pool))
    return families.index(family_of(pool)), pool
