"""Paths as a tree, in which like paths are one place."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

_MAX_DEPTH = 24


class Origin(Enum):
    USER = auto()  # A variable or a class of the user's.
    LIBRARY = auto()
    UNNAMED = auto()  # Held from C, or from the stack of a running expression.
    CYCLE = auto()
    GRAPH = auto()  # The graph of the tensors at `Place.parent`.
    PEAKGATE = auto()


class Step(NamedTuple):
    text: str  # Such as `.outputs` or `[3]`.
    shape: str  # The same for steps that merge.
    owner: str = ""  # For an attribute, the name of the class that has it.
    is_users: bool = False  # That class is the user's.
    is_internal: bool = False  # A library's private route, which the user would not recognise.
    is_static: bool = False  # An attribute of the class itself.


_ELISION = Step("...", "...")


class Place:
    def __init__(
        self, name: str, origin: Origin, function: str = "", parent: Place | None = None
    ) -> None:
        self.text = name
        self.origin = origin
        self.function = function  # Whose local the root is.
        self.parent = parent
        self.step: Step | None = None
        self.depth = 0
        self.is_varied = False  # It stands for several indices or keys.
        self.is_repeated = False
        self.is_obscure = origin in (Origin.LIBRARY, Origin.UNNAMED)
        self.is_in_traceback = False
        self._children: dict[str, Place] = {}

    @property
    def is_final(self) -> bool:
        """Whether all that lies beyond is reported as this place."""
        return self.origin in (Origin.CYCLE, Origin.GRAPH, Origin.PEAKGATE)

    def lineage(self) -> list[Place]:
        """From the root to here."""
        places = [self]
        while places[-1].parent is not None:
            places.append(places[-1].parent)
        return places[::-1]

    def follow(self, step: Step) -> Place:
        if self.depth >= _MAX_DEPTH:
            step = _ELISION
            if self.step == step:
                return self
        child = self._children.get(step.shape)
        if child is None:
            child = self._children[step.shape] = self._link_of_chain(step) or self._extend(step)
        if child.text != step.text:
            child.text, child.is_varied = "[*]", True
        return child

    def traceback(self) -> Place:
        if self.is_in_traceback:
            return self
        child = self.follow(Step("", "traceback"))
        child.is_in_traceback = True
        return child

    def graph(self) -> Place:
        if self.is_final:
            return self
        return self._children.setdefault("graph", Place("", Origin.GRAPH, self.function, self))

    def path(self) -> str:
        return "".join(
            f"({place.text})+" if place.is_repeated else place.text for place in self.lineage()
        )

    def _link_of_chain(self, step: Step) -> Place | None:
        """Folds a linked structure, which would otherwise give a path for each link."""
        if step.owner:
            for place in self.lineage():
                if place.step == step:
                    place.is_repeated = True
                    return place
        return None

    def _extend(self, step: Step) -> Place:
        child = Place(step.text, self.origin, self.function, self)
        child.step = step
        child.depth = self.depth + 1
        child.is_obscure = self.is_obscure or step.is_internal
        child.is_in_traceback = self.is_in_traceback
        return child
