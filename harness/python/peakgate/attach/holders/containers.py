"""Finds the items of a growing container that the walk first came to by a shorter path.

A loop variable holds the newest item too, and would otherwise be reported as a holder of its own.
"""

from __future__ import annotations

import gc
from collections import Counter, deque

from .classes import is_a
from .walk import Walk

_CONTAINERS = 8
_NEWEST_ITEMS = 1000
_MAX_DEPTH = 8
_MAX_OBJECTS = 50_000


def revisit_containers(walk: Walk, first: int) -> None:
    """Considers what the walk has found from position `first` on."""
    height: dict[int, int] = {}  # From a position on a trail down to a find.
    fruitful_children: Counter[int] = Counter()
    for found in (*(hit.position for hit in walk.hits), *walk.graph_owners):
        if found < first:
            continue
        walk.budget.check()
        for distance, position in enumerate(walk.trail(found)):
            if position in height:
                break
            height[position] = distance
            fruitful_children[walk.parents[position]] += 1

    containers = [
        position
        for position, _ in fruitful_children.most_common()
        if position >= 0 and is_a(walk.objects[position], (list, dict, deque, set))
    ]
    for container in containers[:_CONTAINERS]:
        known = {id(walk.objects[child]) for child in height if walk.parents[child] == container}
        obj = walk.objects[container]
        # A list shows the collector its items last to first.
        items = gc.get_referents(obj)
        newest = items[:_NEWEST_ITEMS] if is_a(obj, list) else items[-_NEWEST_ITEMS:]
        others = [item for item in newest if id(item) not in known]
        walk.revisit(container, others, min(height[container], _MAX_DEPTH), _MAX_OBJECTS)
