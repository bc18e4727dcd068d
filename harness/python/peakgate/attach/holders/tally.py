"""Gives each block to one place, and sums the places up."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from .classes import class_name, is_a
from .places import Origin, Place
from .walk import Hit, Walk


@dataclass
class Share:
    """What one place answers for."""

    place: Place
    count: int = 0
    bytes: int = 0
    bytes_behind_views: int = 0
    unseen_bytes_bound: int = 0  # For heap blocks that its objects own but Python cannot locate.
    tensors: list[Any] = field(default_factory=list)
    is_guess: bool = False
    native_type: str = ""  # Of its objects, if they hold the memory in native code.


def tally(walk: Walk, places: dict[int, Place]) -> tuple[list[Share], dict[int, int]]:
    """The shares, and the blocks that are in none.

    A block with several holders goes to a plain path before a graph or a cycle, and then to the
    place that holds the most.
    """
    claims: defaultdict[Place, defaultdict[int, list[Hit]]] = defaultdict(lambda: defaultdict(list))
    for hit in walk.hits:
        place = places.get(hit.position)
        if place is not None and place.origin is not Origin.PEAKGATE:
            claims[place][hit.match.address].append(hit)

    blocks = walk.contents.blocks

    def rank(place: Place) -> tuple[bool, int]:
        return place.is_final, -sum(blocks[address] for address in claims[place])

    unclaimed = dict(blocks)
    shares = []
    for place in sorted(claims, key=rank):
        share = Share(place)
        objects = {}
        for address, hits in claims[place].items():
            if address in unclaimed:
                size = unclaimed.pop(address)
                share.bytes += size
                share.unseen_bytes_bound += size * hits[0].match.unseen_per_byte
                share.bytes_behind_views += size if _is_mostly_unused(walk, hits) else 0
                if hits[0].match.is_native:
                    share.native_type = class_name(type(walk.objects[hits[0].position]))
                objects.update({id(obj := walk.objects[hit.position]): obj for hit in hits})
        if objects:
            share.count = len(objects)
            tensor_types = walk.contents.torch.tensor_types
            share.tensors = [obj for obj in objects.values() if is_a(obj, tensor_types)]
            shares.append(share)
    return (_merge_into_items(shares) if walk.contents.is_heap else shares), unclaimed


def _is_mostly_unused(walk: Walk, hits: list[Hit]) -> bool:
    """Whether the tensors or arrays that hold a block show at most half of it between them."""
    contents = walk.contents
    owner = walk.objects[hits[0].position]
    if is_a(owner, contents.torch.tensor_types):
        storage = contents.torch.storage(owner)
        whole = storage.bytes if storage and storage.data == hits[0].match.address else 0
    else:
        whole = _shown_bytes(walk, owner)
    if not whole:
        return False
    views = {id(view := _outermost_view(walk, hit.position)): view for hit in hits}
    return 2 * sum(_shown_bytes(walk, view) for view in views.values()) <= whole


def _outermost_view(walk: Walk, position: int) -> Any:
    """An array holds its memory through its base, which is another array or a tensor."""
    view = walk.objects[position]
    for ndarray in walk.contents.array_types:
        for ancestor in walk.trail(walk.parents[position]):
            holder = walk.objects[ancestor]
            if not is_a(holder, ndarray) or ndarray.base.__get__(holder) is not view:
                break
            view = holder
    return view


def _shown_bytes(walk: Walk, obj: object) -> int:
    if is_a(obj, walk.contents.torch.tensor_types):
        return walk.contents.torch.facts(obj).bytes
    if is_a(obj, walk.contents.array_types):
        return int(walk.contents.array_types[0].nbytes.__get__(obj))
    return 0


def _merge_into_items(shares: list[Share]) -> list[Share]:
    """Reports `records[*]` once, and not again for each of a record's fields."""
    by_place = {share.place: share for share in shares}
    for share in shares:
        if share.place.is_final:
            continue
        is_item = False
        for place in share.place.lineage()[:-1]:
            is_item = is_item or place.is_varied
            if is_item and place in by_place:
                item = by_place[place]
                item.count = max(item.count, share.count)
                if share.bytes > item.bytes:
                    item.native_type = share.native_type
                item.bytes += share.bytes
                item.bytes_behind_views += share.bytes_behind_views
                item.unseen_bytes_bound += share.unseen_bytes_bound
                item.tensors += share.tensors
                del by_place[share.place]
                break
    return list(by_place.values())


def spread_unseen(shares: list[Share], size: int) -> bool:
    """Adds unlocated heap bytes to the shares, if those could own so many."""
    bound = sum(share.unseen_bytes_bound for share in shares)
    if not 0 < size <= bound:
        return False
    for share in shares:
        if share.unseen_bytes_bound:
            part = size * share.unseen_bytes_bound // bound
            share.bytes += part
            size -= part
            bound -= share.unseen_bytes_bound
    return True


def blame_opaque_graph(shares: list[Share], opaque: Counter[Place], blocks: dict[int, int]) -> bool:
    """Gives storages that nothing else holds to a graph with enough unreadable nodes for them."""
    for place, nodes in opaque.most_common(1):
        if 2 * nodes >= len(blocks) and place.origin is not Origin.PEAKGATE:
            share = next((share for share in shares if share.place is place), None)
            if share is None:
                shares.append(share := Share(place))
            share.is_guess = sum(blocks.values()) > share.bytes
            share.bytes += sum(blocks.values())
            return True
    return False
