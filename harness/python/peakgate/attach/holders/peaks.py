"""The holders of tensors at a peak, where a function is caught at its work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from types import FrameType

from ..observe import programs_frame
from ..probe import Blocks
from .classes import class_name, is_a
from .nodes import Nodes
from .result import Holder, merge_alike
from .tensors import Torch


def at_peak(
    holders: Sequence[Holder], frame: FrameType, freed: int, *, is_evaluation: bool
) -> list[Holder]:
    """Rewords them. `frame` is running, and `freed` is the bytes of saved tensors that are gone."""
    function = programs_frame(frame).f_code.co_name
    temporaries = f"probably the temporaries of {function}, which no variable holds"
    found = []
    for holder in holders:
        is_unnamed = holder.path.startswith("<")
        if is_unnamed and holder.mechanism == "graph":
            # Training needs its graph, so the advice against keeping one does not apply.
            found.append(holder if is_evaluation else holder._replace(mechanism="saved"))
        elif is_unnamed or holder.mechanism == "native":
            found.append(holder._replace(text=temporaries))
        else:
            found.append(holder)
    if freed:
        text = "tensors saved for backward, until the backward pass freed them"
        found.append(Holder("", 1, freed, "saved", False, False, text))
    return merge_alike(found)


class SavedForBackward:
    """Remembers what graphs had saved, before the backward passes that freed it."""

    def __init__(self) -> None:
        self._most: Counter[int] = Counter()  # Bytes, by the digest of the stack that made them.

    def note(self, outputs: Iterable[object], blocks: Blocks) -> None:
        """For the outputs of a backward pass that is about to run."""
        saved = _saved_storages(outputs)
        self._most |= _by_stack(block for block in blocks if block[0] in saved)

    def freed_bytes(self, digests: Container[int], blocks: Blocks) -> int:
        """How much more these stacks have had saved than they hold now."""
        freed = self._most - _by_stack(blocks)
        return sum(size for digest, size in freed.items() if digest in digests)


def _by_stack(blocks: Iterable[tuple[int, int, int]]) -> Counter[int]:
    sizes: Counter[int] = Counter()
    for _, size, digest in blocks:
        sizes[digest] += size
    return sizes


def _saved_storages(outputs: Iterable[object]) -> set[int]:
    """The addresses of the storages that the graphs of these tensors keep for backward."""
    torch, nodes = Torch(), Nodes()
    addresses = set()
    with torch.without_overrides():
        stack = [torch.read(out, "grad_fn") for out in outputs if is_a(out, torch.tensor_types)]
        seen = {}  # Keeps the nodes' wrappers alive, and so their ids valid.
        while stack:
            node = stack.pop()
            if node is None or id(node) in seen or class_name(type(node)) == "AccumulateGrad":
                continue
            seen[id(node)] = node
            stack += [child for child, _ in nodes.edges(node)]
            for obj in nodes.saved(node, may_unpack=True).objects:
                if is_a(obj, torch.tensor_types) and (storage := torch.storage(obj)):
                    addresses.add(storage.data)
    return addresses
