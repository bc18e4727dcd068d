"""Matches calls with the functions that they may mean, by name alone."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from .sources import FUNCTIONS, Source, Sources, is_read, name_of


def functions_named(sources: Sources, name: str, near: Source) -> list[tuple[Source, Any]]:
    """With the lambdas that have that name, and the constructors of such classes."""
    found: list[tuple[Source, Any]] = []
    for source, node in sources.named(name, near):
        value = getattr(source.parents[node], "value", None)
        if isinstance(node, FUNCTIONS):
            found.append((source, node))
        elif isinstance(node, ast.ClassDef):
            found += [(source, one) for one in node.body if getattr(one, "name", "") == "__init__"]
        elif isinstance(value, ast.Lambda) and not is_read(node):
            found.append((source, value))
    return found


def is_bound(sources: Sources, name: str, near: Source) -> bool:
    """Whether the source itself gives the name a meaning, other than by importing it."""
    nodes = (node for _, node in sources.named(name, near))
    return any(not is_read(node) and not isinstance(node, ast.alias) for node in nodes)


def calls_of(sources: Sources, function: Any, near: Source) -> Iterator[tuple[Source, Any]]:
    targets = getattr(near.parents.get(function), "targets", ())
    for name in [function.name] if hasattr(function, "name") else map(name_of, targets):
        for source, node in sources.named(name, near):
            if getattr(source.parents[node], "func", None) is node:
                yield source, source.parents[node]


def parameters_at(function: Any, call: ast.Call, place: int | str | None) -> list[ast.arg]:
    """Those of a function that may receive the call's argument."""
    arguments = function.args
    ordered = [a for a in (*arguments.posonlyargs, *arguments.args) if a.arg not in ("self", "cls")]
    named = [*ordered, *arguments.kwonlyargs]
    if place is None or any(isinstance(argument, ast.Starred) for argument in call.args):
        return [*named, *filter(None, (arguments.vararg, arguments.kwarg))]
    if isinstance(place, str):
        return [a for a in named if a.arg == place] or list(filter(None, [arguments.kwarg]))
    return ordered[place : place + 1] or list(filter(None, [arguments.vararg]))
