"""Objects that no variable leads to: those held from C, and garbage in cycles.

Telling them apart repeats the collector's arithmetic, since a collection would run finalizers.
"""

from __future__ import annotations

import gc
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .budget import Budget


def held_from_outside(objects: list[Any], budget: Budget) -> list[Any]:
    """Those with references that none of the others accounts for.

    The list must be the only reference that the search itself has to them.
    """
    inside = _references_among(objects, budget)
    # A new object shows how many references the counting itself adds.
    objects.append([])
    counts = list(map(sys.getrefcount, objects))
    objects.pop()
    own = counts.pop()
    return [obj for obj, count in zip(objects, counts) if count - own > inside[id(obj)]]


def _references_among(objects: list[Any], budget: Budget) -> Counter[int]:
    references: Counter[int] = Counter()
    for first in range(0, len(objects), 1024):
        budget.check()
        references.update(map(id, gc.get_referents(*objects[first : first + 1024])))
    return references


def cycles(objects: list[Any], budget: Budget) -> Iterator[list[Any]]:
    """The groups whose members all reach each other, each after the groups that it refers to."""
    done = sys.maxsize
    lowest = dict.fromkeys(map(id, objects), -1)  # Tarjan's low link; -1 before the visit.
    open_objects: list[Any] = []
    calls: list[tuple[Any, int, Iterator[Any]]] = []

    def enter(obj: object) -> None:
        lowest[id(obj)] = len(open_objects)
        calls.append((obj, len(open_objects), iter(gc.get_referents(obj))))
        open_objects.append(obj)

    for start in objects:
        if lowest[id(start)] < 0:
            enter(start)
        while calls:
            budget.check()
            obj, number, children = calls[-1]
            for child in children:
                link = lowest.get(id(child), done)
                if link < 0:
                    enter(child)
                    break
                lowest[id(obj)] = min(lowest[id(obj)], link)
            else:
                calls.pop()
                if lowest[id(obj)] < number:
                    caller = id(calls[-1][0])
                    lowest[caller] = min(lowest[caller], lowest[id(obj)])
                    continue
                group = open_objects[number:]
                del open_objects[number:]
                lowest.update(dict.fromkeys(map(id, group), done))
                if len(group) > 1 or any(child is obj for child in gc.get_referents(obj)):
                    yield group
