"""Follows autograd graphs, and decides which tensor answers for nodes that several can reach."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from .nodes import Nodes
from .paths import Paths
from .places import Place
from .walk import Walk

_SIGNATURE_DEPTH = 4


class _Head(NamedTuple):
    position: int  # Of the tensor.
    node: Any
    output: int


class Graphs:
    def __init__(self, walk: Walk, paths: Paths) -> None:
        self.owners: defaultdict[Place, list[Any]] = defaultdict(list)
        self.opaque_nodes: Counter[Place] = Counter()
        self._walk = walk
        self._paths = paths
        self._nodes = Nodes()
        self._edges: dict[int, list[tuple[Any, int]]] = {}  # Keeps the nodes' wrappers alive.
        self._heads: list[_Head] = []  # Likewise.
        self._heights: dict[int, int] = {}
        self._signatures: dict[tuple[int, int], int] = {}
        self._claimed: dict[int, Any] = {}

    def follow(self) -> None:
        """Walks the graphs of all the tensors met so far, and of those met in doing so."""
        walk = self._walk
        while walk.graph_owners:
            heads = self._take_heads()
            self._heads += heads
            self._paths.resolve(head.position for head in heads)
            for head in self._by_blame(heads):
                self._claim(head)

    def _take_heads(self) -> list[_Head]:
        walk = self._walk
        positions, walk.graph_owners = walk.graph_owners, []
        return [
            _Head(position, *start)
            for position in positions
            if (start := walk.contents.graph_head(walk.objects[position]))
            and id(start[0]) not in self._claimed
        ]

    def _by_blame(self, heads: list[_Head]) -> list[_Head]:
        """Puts first the tensor that carries a graph from step to step.

        Everything computed from such a tensor reaches its graph too. The carrier is the one whose
        earlier values, nodes made in just the same way, are inside the graph.
        """
        for head in heads:
            self._survey(head.node)
        kinds = {id(type(head.node)) for head in heads}
        alike: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
        for edges in self._edges.values() if heads else ():
            self._walk.budget.check()
            for node, output in edges:
                if id(type(node)) in kinds:
                    alike[self._signature(node), output].add(id(node))
        places = self._paths.places
        members = Counter(places[head.position] for head in heads)

        def rank(head: _Head) -> tuple[bool, int, int, int]:
            same = alike[self._signature(head.node), head.output]
            is_carrier = len(same) > (id(head.node) in same)
            size = self._walk.contents.torch.facts(self._walk.objects[head.position]).elements
            height = self._heights[id(head.node)]
            return not is_carrier, -members[places[head.position]], height, size

        return sorted(heads, key=rank)

    def _survey(self, head: object) -> None:
        stack = [head]
        while stack:
            self._walk.budget.check()
            node = stack[-1]
            if id(node) not in self._edges:
                edges = self._edges[id(node)] = self._nodes.edges(node)
                stack += [child for child, _ in edges if id(child) not in self._edges]
                continue
            stack.pop()
            below = (self._heights.get(id(child), 0) for child, _ in self._edges[id(node)])
            self._heights[id(node)] = 1 + max(below, default=0)

    def _signature(self, node: object, depth: int = _SIGNATURE_DEPTH) -> int:
        if depth == 0:
            return id(type(node))
        key = id(node), depth
        if key not in self._signatures:
            edges = self._edges[id(node)]
            inputs = [(self._signature(child, depth - 1), output) for child, output in edges]
            self._signatures[key] = hash((id(type(node)), *inputs))
        return self._signatures[key]

    def _claim(self, head: _Head) -> None:
        walk = self._walk
        if id(head.node) in self._claimed:
            return
        place = self._paths.places[head.position].graph()
        if place is not self._paths.places[head.position]:
            self.owners[place].append(walk.objects[head.position])
        stack = [head.node]
        while stack:
            walk.budget.check()
            node = stack.pop()
            if id(node) in self._claimed:
                continue
            self._claimed[id(node)] = node
            # Unpacking makes new tensors, which are none of the heap's blocks.
            saved = self._nodes.saved(node, may_unpack=not walk.contents.is_heap)
            self.opaque_nodes[place] += saved.is_opaque
            for obj in (node, *saved.objects):
                walk.add_root(obj, place)
            walk.run()
            stack += [child for child, _ in self._edges[id(node)]]
