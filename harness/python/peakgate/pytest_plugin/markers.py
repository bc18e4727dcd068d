"""What a test's markers ask for, the nearest first. Reading them needs the probe."""

from __future__ import annotations

import inspect
from typing import Callable, NamedTuple, TypeVar

import pytest

from . import BASELINE, LIMIT, NO_GROWTH, marker_names
from .watch import read_size

Check = TypeVar("Check")


class Limit(NamedTuple):
    size: int
    pool: str | None


class NoGrowth(NamedTuple):
    repetitions: int
    pool: str | None
    allow: int | None


def limits_of(item: pytest.Item) -> list[Limit]:
    return _read(item, LIMIT, _limit)


def growth_checks_of(item: pytest.Item) -> list[NoGrowth]:
    return _read(item, NO_GROWTH, _no_growth)


def _limit(size: object, pool: object = None) -> Limit:
    return Limit(read_size(size), _pool(pool))


def _no_growth(repetitions: object = 10, pool: object = None, allow: object = None) -> NoGrowth:
    if not isinstance(repetitions, int) or repetitions < 2:
        raise ValueError(f"repetitions must be a whole number of at least 2, not {repetitions!r}")
    return NoGrowth(repetitions, _pool(pool), None if allow is None else read_size(allow))


def _pool(pool: object) -> str | None:
    if pool is None or (isinstance(pool, str) and pool.isprintable()):
        return pool
    raise ValueError(f"pool must be a name such as 'cpu', 'heap' or 'cuda:0', not {pool!r}")


def _read(item: pytest.Item, name: str, make: Callable[..., Check]) -> list[Check]:
    for unknown in marker_names(item) - {LIMIT, NO_GROWTH}:
        pytest.fail(
            f"unknown marker {unknown}; use {LIMIT}, {NO_GROWTH}, or the fixture {BASELINE}",
            pytrace=False,
        )
    signature = inspect.signature(make)
    try:
        calls = [signature.bind(*mark.args, **mark.kwargs) for mark in item.iter_markers(name)]
        return [make(**call.arguments) for call in calls]
    except (TypeError, ValueError) as error:
        problem = f"{name}({', '.join(signature.parameters)}): {error}"
    pytest.fail(problem, pytrace=False)
