"""What a search returns: its holders, put into words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from .places import Origin, Place
from .tally import Share
from .tensors import Torch

Mechanism = Literal["direct", "view", "graph", "saved", "cycle", "traceback", "profiler", "native"]


class Holder(NamedTuple):
    path: str  # Empty for "native", "profiler" and "saved".
    count: int  # type: ignore[assignment]  # Objects, graphs or cycles merged; else blocks.
    bytes: int
    mechanism: Mechanism
    is_scalar: bool  # The tensors at the path all have one element.
    requires_grad: bool  # Some tensor at the path does.
    text: str  # The whole phrase, to follow "held by".


class Search(NamedTuple):
    holders: list[Holder]  # Largest first. No block is counted twice.
    is_complete: bool  # If not, blocks missing from `holders` may have any holder.


def python_holder(share: Share, torch: Torch) -> Holder:
    path = share.place.path()
    mechanism, text = _explain(share, path)
    facts = [torch.facts(tensor) for tensor in share.tensors]
    return Holder(
        path=path,
        count=share.count,
        bytes=share.bytes,
        mechanism=mechanism,
        is_scalar=bool(facts) and all(fact.elements == 1 for fact in facts),
        requires_grad=any(fact.requires_grad for fact in facts),
        text=f"probably {text}" if share.is_guess else text,
    )


def native_holder(blocks: dict[int, int], *, is_profiler: bool) -> Holder:
    mechanism: Mechanism = "profiler" if is_profiler else "native"
    who = "the running PyTorch profiler" if is_profiler else "native code"
    text = f"{who}: no Python object holds it"
    return Holder("", len(blocks), sum(blocks.values()), mechanism, False, False, text)


def merge_alike(holders: Iterable[Holder]) -> list[Holder]:
    """Largest first. Places that read the same, as a local in several frames does, become one."""
    by_text: dict[str, Holder] = {}
    for holder in sorted(holders, key=lambda holder: -holder.bytes):
        first = by_text.setdefault(holder.text, holder)
        if first is not holder:
            by_text[holder.text] = first._replace(
                count=first.count + holder.count,
                bytes=first.bytes + holder.bytes,
                is_scalar=first.is_scalar and holder.is_scalar,
                requires_grad=first.requires_grad or holder.requires_grad,
            )
    return sorted(by_text.values(), key=lambda holder: -holder.bytes)


def _explain(share: Share, path: str) -> tuple[Mechanism, str]:
    place = share.place
    if place.origin is Origin.CYCLE:
        return "cycle", f"an uncollected cycle through {path}"
    if (
        place.origin is Origin.GRAPH
        and place.lineage()[0].origin is Origin.UNNAMED
        and path[-1] == ">"
    ):
        return "graph", "tensors saved for backward, by an autograd graph that is in no variable"
    notes = _notes(place, path)
    if place.origin is Origin.GRAPH:
        if share.count > 2 and path.endswith("[*]"):
            text = f"the autograd graphs in {path[: -len('[*]')]}{notes}"
        else:
            text = f"the autograd graph of {path}{notes}"
    else:
        text = path + notes
    # Dropping the traceback is the remedy, however its frames hold the memory.
    if any(ancestor.is_in_traceback for ancestor in place.lineage()):
        return "traceback", f"{text}, through an exception's traceback"
    if place.origin is Origin.GRAPH:
        return "graph", text
    if share.native_type:
        return "direct", f"{text}, through the native memory of {share.native_type} objects"
    if 2 * share.bytes_behind_views > share.bytes:
        return "view", f"{text}, through a view of a larger storage"
    return "direct", text


def _notes(place: Place, path: str) -> str:
    """Where to look in the source: the class with the attribute, the function with the local."""
    lineage = place.lineage()
    steps = [ancestor.step for ancestor in lineage if ancestor.step and ancestor.step.is_users]
    notes = [step.owner + step.text for step in steps[-1:] if step.owner + step.text not in path]
    if place.function:
        subject = "" if lineage[0].text == path else f"{lineage[0].text} is "
        notes.append(f"{subject}a local of {place.function}")
    if lineage[0].origin is Origin.UNNAMED:
        notes.append("in no variable: held by native code or an unfinished expression")
    return f" ({'; '.join(notes)})" if notes else ""
