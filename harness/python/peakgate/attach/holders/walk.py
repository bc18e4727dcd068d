"""A breadth-first walk over objects, which remembers how it came to each."""

from __future__ import annotations

import gc
from array import array
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .budget import Budget
from .classes import is_a
from .contents import Contents, Match
from .places import Place

_LEAF_TYPES = frozenset(map(id, (type(None), bool, int, float, complex, str, bytes)))
_BATCH = 4096  # References followed between looks at the budget.

# The limits of revisit_containers.
_CONTAINERS = 8
_NEWEST_ITEMS = 1000
_MAX_DEPTH = 8
_MAX_OBJECTS = 50_000


class Hit(NamedTuple):
    position: int
    match: Match


class Marks:
    """A set of objects at one byte for each 16 of address space: a tenth of a set of ids."""

    def __init__(self) -> None:
        self.pages: defaultdict[int, bytearray] = defaultdict(lambda: bytearray(0x1000))

    def __contains__(self, obj: object) -> bool:
        return bool(self.pages[id(obj) >> 16][id(obj) >> 4 & 0xFFF])

    def has_address(self, address: int) -> bool:
        page = self.pages.get(address >> 16)
        return page is not None and bool(page[address >> 4 & 0xFFF])

    def add(self, obj: object) -> None:
        self.pages[id(obj) >> 16][id(obj) >> 4 & 0xFFF] = 1


class Walk:
    """Objects are known by their position in `objects`, which also keeps their ids valid."""

    def __init__(self, contents: Contents, budget: Budget) -> None:
        self.contents = contents
        self.budget = budget
        self.objects: list[Any] = []
        self.parents = array("q")  # Negative for a root.
        self.roots: dict[int, Place] = {}
        self.marks = Marks()
        self.hits: list[Hit] = []
        self.graph_owners: list[int] = []  # Tensors and nodes whose graphs are yet to be followed.
        self._fences: list[Any] = []
        self._next = 0
        self._work = 0  # Since the last look at the budget.

    def fence_off(self, obj: object) -> None:
        """Keeps paths from leading through the object."""
        self._fences.append(obj)
        self.marks.add(obj)

    def add_root(self, obj: object, place: Place) -> None:
        position = len(self.objects)
        self._add((obj,), -1, self.marks)
        if len(self.objects) > position:
            self.roots[position] = place

    def run(self) -> None:
        """Visits all that can be reached from the roots added since the last run."""
        while self._next < len(self.objects):
            self._visit_level(self.marks)

    def revisit(self, parent: int, children: Iterable[Any], depth: int, limit: int) -> None:
        """Finds second paths, from `parent` through `children`, to objects already visited."""
        marks = Marks()
        for obj in (*self._fences, *(self.objects[step] for step in self.trail(parent))):
            marks.add(obj)
        end = len(self.objects) + limit
        self._add(children, parent, marks)
        for _ in range(depth):
            if len(self.objects) <= end:
                self._visit_level(marks)
        self._next = len(self.objects)

    def unheld_blocks(self) -> dict[int, int]:
        held = {hit.match.address for hit in self.hits}
        return {start: size for start, size in self.contents.blocks.items() if start not in held}

    def trail(self, position: int) -> Iterator[int]:
        """The position and those of its ancestors."""
        while position >= 0:
            yield position
            position = self.parents[position]

    def _visit_level(self, marks: Marks) -> None:
        objects, readers, add = self.objects, self.contents.readers, self._add
        start, self._next = self._next, len(objects)
        work = self._work
        for position in range(start, self._next):
            if work >= _BATCH:
                self.budget.check()
                work = 0
            obj = objects[position]
            reader = readers.get(id(type(obj))) or self.contents.reader(type(obj))
            referents, matches, may_have_graph = reader
            if matches is not None:
                for match in matches(obj):
                    self.hits.append(Hit(position, match))
            if may_have_graph and self.contents.graph_head(obj):
                self.graph_owners.append(position)
            children = referents(obj)
            work += len(children) + 4
            if len(children) <= _BATCH:
                add(children, position, marks)
                continue
            for first in range(0, len(children), _BATCH):
                self.budget.check()
                add(children[first : first + _BATCH], position, marks)
        self._work = work

    def _add(self, children: Iterable[Any], parent: int, marks: Marks) -> None:
        pages, blocks = marks.pages, self.contents.blocks
        for child in children:
            address = id(child)
            if id(type(child)) in _LEAF_TYPES and address not in blocks:
                continue
            # Marks, inlined: this loop runs for every reference in the process.
            page, offset = pages[address >> 16], address >> 4 & 0xFFF
            if not page[offset]:
                page[offset] = 1
                self.objects.append(child)
                self.parents.append(parent)


def revisit_containers(walk: Walk, first: int) -> None:
    """Finds the items of a growing container that the walk first came to by a shorter path.

    A loop variable holds the newest item too, and would otherwise be reported as a holder of its
    own. Only what the walk has found from position `first` on is considered.
    """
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
