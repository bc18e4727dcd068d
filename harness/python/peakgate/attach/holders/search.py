"""The order of a search: from the holders a person knows best to those they know least."""

from __future__ import annotations

import gc
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from types import FrameType
from typing import Any

from .budget import Budget, Exhausted
from .classes import class_name, is_a
from .contents import Contents
from .graphs import Graphs
from .owners import Owners, is_profiling_without_end, share_of_handles
from .paths import Paths
from .places import Origin, Place
from .pointers import Pointers
from .result import Search, merge_alike, native_holder, python_holder
from .roots import Roots, exit_handler_roots
from .steps import Steps
from .tally import Share, blame_opaque_graph, spread_unseen, tally
from .tensors import Torch
from .unreached import cycles, held_from_outside, name_cycle
from .walk import Walk, revisit_containers


def find_holders(
    blocks: Mapping[int, int],
    *,
    is_heap: bool,
    block_bytes: Callable[[int], int],
    frames: Sequence[FrameType],
    is_own: Callable[[str], bool],
    seconds: float,
    memory: int,
) -> Search:
    """Says who holds `blocks`, a map from start address to bytes, without running the user's code.

    The blocks are tensor storages or, with `is_heap`, (a sample of) malloc and Python object
    blocks. `block_bytes` gives the size of any live heap block of the program's by its start, and 0
    for other addresses. `frames` has the innermost frame of each thread. Files for which `is_own`
    is true supply no roots. `seconds` and `memory` (bytes) bound the search.

    Meant for a process that is thrown away afterwards. The collector is left switched off, because
    the search's own allocations would provoke it into running finalizers.
    """
    gc.disable()
    budget = Budget(seconds, memory)
    tracked = gc.get_objects()  # Taken first, so that it has none of the search's own objects.
    torch = Torch()
    with warnings.catch_warnings(), torch.without_overrides():
        warnings.simplefilter("ignore")
        contents = Contents(dict(blocks), is_heap, block_bytes, torch)
        return Searcher(contents, Roots(frames, is_own), budget).run(tracked)


class Searcher:
    def __init__(self, contents: Contents, roots: Roots, budget: Budget) -> None:
        self._contents = contents
        self._roots = roots
        self._budget = budget
        self._walk = Walk(contents, budget)
        self._steps = Steps(contents, roots.user_modules)
        self._paths = Paths(self._walk, self._steps)
        self._graphs = Graphs(self._walk, self._paths)
        self._cycle_counts: Counter[Place] = Counter()
        self._users_objects = range(0)  # The positions of those that the user's variables lead to.
        self._handles: Share | None = None

    def run(self, tracked: list[Any]) -> Search:
        """`tracked` is the collector's list of objects, and is used up."""
        is_complete = True
        try:
            self._search(tracked)
        except Exhausted:
            is_complete = False
        self._budget.release_reserve()
        try:
            self._paths.resolve(hit.position for hit in self._walk.hits)
        except Exhausted:
            is_complete = False
        return self._report(is_complete)

    def _search(self, tracked: list[Any]) -> None:
        roots = self._roots
        for scope in roots.scopes_as_objects:
            self._walk.fence_off(scope)
        stages: list[Callable[[], None]] = [
            self._walk_users_variables,
            lambda: self._walk_from(roots.locals_of(Origin.LIBRARY)),
            lambda: self._walk_from(roots.globals_of(Origin.LIBRARY)),
            lambda: self._walk_from(exit_handler_roots()),
            self._graphs.follow,
            lambda: self._walk_unreached(tracked),
            self._graphs.follow,
            self._look_into_native_memory,
        ]
        for stage in stages:
            if not self._walk.unheld_blocks():
                return
            stage()

    def _walk_users_variables(self) -> None:
        self._walk_from(self._roots.globals_of(Origin.USER), self._roots.locals_of(Origin.USER))
        self._users_objects = range(len(self._walk.objects))

    def _walk_from(self, *roots: Iterable[tuple[Any, Place]]) -> None:
        first = len(self._walk.objects)
        for obj, place in chain(*roots):
            self._walk.add_root(obj, place)
        self._walk.run()
        revisit_containers(self._walk, first)

    def _walk_unreached(self, objects: list[Any]) -> None:
        # What peakgate holds is walked only so that it is not taken for anyone else's.
        own = Origin.PEAKGATE
        self._walk_from(self._roots.globals_of(own), self._roots.locals_of(own))
        self._drop_reached(objects)
        outside = held_from_outside(objects, self._budget)
        # C++ keeps the Python side of its tensors and nodes, whoever holds it in turn.
        self._walk_from(self._unnamed(obj for obj in outside if not self._is_torchs(obj)))
        self._drop_reached(objects)
        self._walk_cycles(objects)
        self._graphs.follow()
        torch = self._contents.torch
        self._walk_from(
            self._unnamed(
                obj for obj in outside if not is_a(obj, torch.tensor_types + torch.storage_types)
            )
        )
        self._walk_graphs_of(obj for obj in outside if is_a(obj, torch.tensor_types))

    def _walk_graphs_of(self, tensors: Iterable[Any]) -> None:
        """The result of an unfinished expression is in no variable, yet has a graph."""
        graph = Place("<Tensor>", Origin.UNNAMED).graph()
        heads = map(self._contents.graph_head, tensors)
        self._walk_from((head[0], graph) for head in heads if head)

    def _look_into_native_memory(self) -> None:
        """Last, since a word that looks like a pointer is weaker evidence than a reference."""
        walk, users = self._walk, self._users_objects
        if not self._contents.is_heap or is_profiling_without_end(walk.objects):
            return
        owners = Owners(self._contents)
        pointers = Pointers(walk, owners)
        for positions in (users, range(users.stop, len(walk.objects))):
            if self._is_much_unheld():
                pointers.follow(positions)
        if self._is_much_unheld():
            self._handles = share_of_handles(walk, self._paths, owners, users, walk.unheld_blocks())

    def _is_much_unheld(self) -> bool:
        """Whether more is left than the objects found so far could own unseen, and not a trifle."""
        blocks = self._contents.blocks
        matches = {hit.match.address: hit.match for hit in self._walk.hits}.values()
        unseen = sum(blocks[match.address] * match.unseen_per_byte for match in matches)
        return sum(self._walk.unheld_blocks().values()) > max(unseen, sum(blocks.values()) // 8)

    def _is_torchs(self, obj: object) -> bool:
        is_storage = is_a(obj, self._contents.torch.storage_types)
        return is_storage or self._contents.reader(type(obj)).may_have_graph

    def _drop_reached(self, objects: list[Any]) -> None:
        self._budget.check()
        marks = self._walk.marks
        objects[:] = [obj for obj in objects if obj not in marks]

    def _unnamed(self, objects: Iterable[Any]) -> Iterator[tuple[Any, Place]]:
        places: dict[str, Place] = {}
        for obj in objects:
            name = f"<{class_name(type(obj))}>"
            yield obj, places.setdefault(name, Place(name, Origin.UNNAMED))

    def _walk_cycles(self, garbage: list[Any]) -> None:
        walk = self._walk
        places: dict[str, Place] = {}
        for group in cycles(garbage, self._budget):
            root, finds = len(walk.objects), len(walk.hits) + len(walk.graph_owners)
            walk.add_root(group[0], Place("garbage", Origin.CYCLE))
            walk.run()
            if len(walk.hits) + len(walk.graph_owners) > finds:
                name = name_cycle(group, self._steps)
                walk.roots[root] = places.setdefault(name, Place(name, Origin.CYCLE))
                self._cycle_counts[walk.roots[root]] += 1

    def _report(self, is_complete: bool) -> Search:
        shares, rest = tally(self._walk, self._paths.places)
        is_heap = self._contents.is_heap
        holders = []
        if self._handles is not None:
            shares.append(self._handles)
        elif rest and is_complete:
            if is_heap:
                is_explained = spread_unseen(shares, sum(rest.values()))
            else:
                is_explained = blame_opaque_graph(shares, self._graphs.opaque_nodes, rest)
            if not is_explained:
                is_profiler = is_heap and is_profiling_without_end(self._walk.objects)
                holders.append(native_holder(rest, is_profiler=is_profiler))
        for share in shares:
            if share.place.origin is Origin.GRAPH:
                share.tensors = self._graphs.owners[share.place]
                share.count = len(share.tensors)
            elif share.place.origin is Origin.CYCLE:
                share.count = self._cycle_counts[share.place] or 1
            holders.append(python_holder(share, self._contents.torch))
        return Search(merge_alike(holders), is_complete)
