"""Relates native blocks to objects that only have a number for them, as those of HDF5 do.

No pointer leads from such a handle to its memory. The evidence is that the program keeps a
collection of them, and that there are so many blocks of one size for each.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from .owners import Owners
from .paths import Paths
from .places import Origin, Place
from .tally import Share
from .walk import Walk

_FEWEST_HANDLES = 8  # Smaller numbers divide each other by chance.


def share_of_handles(
    walk: Walk, paths: Paths, owners: Owners, positions: range, blocks: dict[int, int]
) -> Share | None:
    """Gives all the blocks to the collection that accounts for the most, if that is a quarter."""
    names = {
        position: kind.name
        for position in positions
        if (kind := owners.kind(walk.objects[position])) and kind.may_be_handle
    }
    paths.resolve(names)
    groups: defaultdict[tuple[Place, str], set[int]] = defaultdict(set)
    for position, name in names.items():
        if paths.places[position].origin is Origin.USER:
            groups[paths.places[position], name].add(id(walk.objects[position]))

    sizes, total = Counter(blocks.values()), sum(blocks.values())
    best, most = None, total // 4
    for (place, name), handles in groups.items():
        if len(handles) >= _FEWEST_HANDLES and (size := _bytes_in_step(len(handles), sizes)) > most:
            best, most = Share(place, len(handles), total, is_guess=True, native_type=name), size
    return best


def _bytes_in_step(handles: int, sizes: Counter[int]) -> int:
    """The newest handle may not be in the collection yet, and the first one's blocks may be old."""
    return sum(
        size * count
        for size, count in sizes.items()
        if any(count % (handles + spare) == 0 for spare in (-1, 0, 1))
    )
