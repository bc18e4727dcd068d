"""The table of pools. A result or a history's entry adds the rows that are not here."""

from __future__ import annotations

from typing import Iterable

from msgspec import Struct

from peakgate.support.text import brief

VIRTUAL_PREFIX = "virtual-"
MOST_ROWS = 64


class Pool(Struct, frozen=True):
    """docs/formats.md has the meaning of each field."""

    label: str = ""
    unit: str = "segments"
    memory: str = "device"
    share: float = 0.01
    floor: int = 0


# A history's entry has no rows for these, which the first release had. Causes come first.
FIRST_POOLS = {
    "cuda": Pool("tensor storage on a GPU", "tensors"),
    "sim": Pool("tensor storage on the simulated device", "tensors"),
    "cpu": Pool("tensor storage on the host", "tensors", "host"),
    "heap": Pool("every other live allocation", "blocks", "host", 0.05, 128 << 10),
    "reserved": Pool("what the caching allocator holds", "segments", "device", 0.05, 20 << 20),
    "rss": Pool("resident memory", "pages", "host", 0.10, 24 << 20),
    "private": Pool("the pages that this process alone holds", "pages", "host", 0.10, 24 << 20),
}
TABLE = dict(FIRST_POOLS)


def add_pools(rows: dict[str, Pool]) -> dict[str, Pool]:
    """Returns those that the first release lacked."""
    new = {name: pool for name, pool in rows.items() if name not in FIRST_POOLS}
    TABLE.update(new)
    return new


def meanings(labels: dict[str, str]) -> list[list[str]]:
    """The rows of a page's glossary."""
    return [
        [brief(name), brief(f"{label[:1].upper()}{label[1:]}.")]
        for name, label in list(labels.items())[:MOST_ROWS]
    ]


def family_of(pool: str) -> str:
    family, _, number = pool.partition(":")
    return number.partition("/")[2] or family


def pool_of(pool: str) -> Pool:
    return TABLE.get(family_of(pool), Pool())


def is_tensor_pool(pool: str) -> bool:
    return pool_of(pool).unit == "tensors"


def is_cause_pool(pool: str) -> bool:
    """Where memory is held. The other pools only follow these."""
    return pool_of(pool).unit in ("tensors", "blocks")


def is_above_start(pool: str) -> bool:
    return pool_of(pool).unit in ("blocks", "pages")


def is_count(pool: str) -> bool:
    """Its figures are no bytes."""
    return pool_of(pool).unit == "count"


def is_host_pool(pool: str) -> bool:
    return pool_of(pool).memory == "host"


def default_allowance(pool: str, level: float) -> float:
    return max(pool_of(pool).floor, pool_of(pool).share * level)


def is_virtual(device: str) -> bool:
    return device.startswith(VIRTUAL_PREFIX)


def is_estimate(pool: str, device: str) -> bool:
    return is_virtual(device) and family_of(pool) in ("reserved", "other")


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
    host = sorted(filter(is_host_pool, present), key=causes_first)
    return sorted(present.difference(host)) + host


def causes_first(pool: str) -> tuple[bool, int, str]:
    """A key to sort by."""
    return not is_cause_pool(pool), [*TABLE, family_of(pool)].index(family_of(pool)), pool
