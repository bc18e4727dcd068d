"""Lists what a graph has saved, before the backward pass that will free it."""

from __future__ import annotations

from collections.abc import Iterable

from .classes import class_name, is_a
from .nodes import Nodes
from .tensors import Torch


def saved_storages(outputs: Iterable[object]) -> set[int]:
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
