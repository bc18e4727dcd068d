"""What a search returns."""

from __future__ import annotations

from typing import Literal, NamedTuple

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
