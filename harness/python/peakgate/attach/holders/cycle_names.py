"""Names a cycle by the references that a person could break."""

from __future__ import annotations

import gc
from collections import deque
from types import FrameType, FunctionType
from typing import Any

from .classes import class_name
from .steps import Steps

_MAX_EDGES = 3


def name_cycle(group: list[Any], steps: Steps) -> str:
    """Such as `Batch.inputs`, or `Node.children and Node.parent`."""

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
