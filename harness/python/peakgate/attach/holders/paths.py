"""Turns the trails of a walk into places. Only trails that lead to something are ever named."""

from __future__ import annotations

from collections.abc import Iterable
from types import TracebackType

from .places import Origin, Place, Step
from .steps import Steps
from .walk import Walk

_VAGUE_NAMES = frozenset(("self", "cls", "args", "kwargs", "pl_module", "obj", "_"))


class Paths:
    def __init__(self, walk: Walk, steps: Steps) -> None:
        self.places: dict[int, Place] = {}  # By position in the walk.
        self._walk = walk
        self._steps = steps
        self._named_ancestor: dict[int, int] = {}  # Of each piece of plumbing.
        self._classes: dict[str, Place] = {}

    def resolve(self, positions: Iterable[int]) -> None:
        """Adds the positions to `places`."""
        walk = self._walk
        pending: set[int] = set()
        for position in positions:
            for ancestor in walk.trail(position):
                if ancestor in pending or ancestor in self.places:
                    break
                pending.add(ancestor)
        wanted = {id(walk.objects[position]) for position in pending}
        steps: dict[int, dict[int, Step]] = {}

        def step_between(ancestor: int, position: int) -> Step | None:
            if ancestor not in steps:
                steps[ancestor] = self._steps.from_object(walk.objects[ancestor], wanted)
            return steps[ancestor].get(id(walk.objects[position]))

        for position in sorted(pending):  # Parents come before their children.
            walk.budget.check()
            parent = walk.parents[position]
            place = walk.roots[position] if parent < 0 else self.places[parent]
            if parent >= 0 and not place.is_final:
                named = self._named_ancestor.get(parent, parent)
                step = step_between(named, position) or step_between(parent, position)
                if step is None:
                    self._named_ancestor[position] = named
                else:
                    place = self._start_for(place, step).follow(step)
            if type(walk.objects[position]) is TracebackType and not place.is_final:
                place = place.traceback()
            self.places[position] = place

    def _start_for(self, place: Place, step: Step) -> Place:
        """Drops the path so far where the class that has the attribute says more."""
        if not step.owner or place.is_in_traceback:
            return place
        if step.is_static or (step.is_users and place.is_obscure) or _is_vague(place):
            if step.owner not in self._classes:
                self._classes[step.owner] = Place(step.owner, Origin.USER)
            return self._classes[step.owner]
        return place


def _is_vague(place: Place) -> bool:
    root = place.lineage()[0]
    return bool(root.function) and root.text in _VAGUE_NAMES
