"""Objects that no variable leads to: those held from C, and garbage in cycles.

Telling them apart repeats the collector's arithmetic, since a collection would run finalizers.
"""

from __future__ import annotations

import gc
import sys
from collections import Counter, deque
from collections.abc import Iterator
from types import FrameType, FunctionType
from typing import Any

from .budget import Budget
from .classes import class_name
from .steps import Steps

_MAX_EDGES = 3  # In a cycle's name.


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


def name_cycle(group: list[Any], steps: Steps) -> str:
    """By the references that a person could break, such as `Node.children and Node.parent`."""

    def preference(obj: object) -> tuple[bool, bool, bool, str]:
        cls = type(obj)
        return (
            not steps.is_users(cls),
            cls is not FrameType,
            cls is not FunctionType,
            class_name(cls),
        )

    ring = _shortest_ring(min(group, key=preference), group)
    members = set(map(id, ring))
    edges = set()
    for obj in ring:
        for step in steps.from_object(obj, members).values():
            if step.owner:
                edges.add((not step.is_users, 1, step.owner + step.text))
            elif type(obj) is FrameType or type(obj) is FunctionType:
                edges.add((True, 0, f"the {step.shape}"))
    if not edges:
        return f"a {class_name(type(ring[0]))}"
    best = min(edges)[:2]
    return " and ".join(sorted(edge[2] for edge in edges if edge[:2] == best)[:_MAX_EDGES])


def _shortest_ring(start: object, group: list[Any]) -> list[Any]:
    unvisited = set(map(id, group))
    came_from: dict[int, Any] = {}
    queue = deque([start])
    while queue and id(start) in unvisited:
        obj = queue.popleft()
        for child in gc.get_referents(obj):
            if id(child) in unvisited:
                unvisited.remove(id(child))
                came_from[id(child)] = obj
                queue.append(child)
    ring = [start]
    while (previous := came_from.get(id(ring[-1]), start)) is not start:
        ring.append(previous)
    return ring
