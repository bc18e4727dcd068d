"""Runs a test in this process, which has the probe, and judges its markers."""

from __future__ import annotations

import gc
import inspect
import sys
import warnings
from contextlib import ExitStack, closing
from typing import Callable, Iterator, NamedTuple, TypeVar

import pytest

from . import BASELINE, CHILD, LIMIT, NO_GROWTH, has_probe, marker_names
from .watch import GROWTH, HEAP, PEAK, TENSORS, Figures, NotMeasuredError, Watch, read_size

Check = TypeVar("Check")


class Limit(NamedTuple):
    size: int
    pool: str | None


class NoGrowth(NamedTuple):
    repetitions: int
    pool: str | None
    allow: int | None


def run_measured(item: pytest.Item, run_test: Callable[[], None]) -> None:
    try:
        faults = _faults_of(item, run_test)
    except NotMeasuredError as error:
        faults = [f"could not be judged: {error}"]
    if faults:
        pytest.fail("\n".join(f"{item.name} {fault}" for fault in faults), pytrace=False)


def _faults_of(item: pytest.Item, run_test: Callable[[], None]) -> list[str]:
    if not has_probe():
        raise NotMeasuredError(
            f"the probe did not attach to {sys.executable}; try `peakgate doctor`"
        )
    limits, growth_checks = _read(item, LIMIT, _limit), _read(item, NO_GROWTH, _no_growth)
    child = item.config.pluginmanager.get_plugin(CHILD)
    repetitions = growth_checks[0].repetitions if growth_checks else 1
    # Earlier garbage that was collected during the test would hide as much of its peak.
    gc.collect()
    with ExitStack() as stack:
        if child and child.is_gated:
            _gate_only_the_test(stack)
        growth = [
            stack.enter_context(closing(Watch(check.pool, TENSORS | HEAP, repetitions)))
            for check in growth_checks
        ]
        peaks = [stack.enter_context(closing(Watch(limit.pool, TENSORS))) for limit in limits]
        for number in range(repetitions):
            run_test() if number == 0 else _run_again(item, run_test)
            if getattr(item, "_excinfo", None):
                return []  # A unittest case failed or was skipped; pytest reports it from there.
            if number == 0:
                for watch in peaks:
                    watch.stop()
            if growth:
                _drop_garbage()
            if number == 0 and repetitions >= 4 and gc.get_freeze_count() == 0:
                # A search of all that PyTorch has imported takes a quarter of a second each time.
                gc.freeze()
                stack.callback(gc.unfreeze)
            for watch in growth:
                watch.end_repetition()
        for watch in growth:
            watch.stop()
        if child:
            child.has_measured = True
        return [*_over_limits(limits, peaks), *_growing(growth_checks, growth)]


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
    """What the test's markers of that name ask for, the nearest first."""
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


def _drop_garbage() -> None:
    """The method cache keeps a new string for many a call from C++, until it has thousands."""
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    gc.collect()


def _gate_only_the_test(stack: ExitStack) -> None:
    """pytest's own start is set-up, and its reporting is teardown."""
    progress = sys._peakgate_progress  # type: ignore[attr-defined]
    progress.probe.end_loading()
    stack.callback(progress.finish)


def _run_again(item: pytest.Item, run_test: Callable[[], None]) -> None:
    """pytest keeps each log record and warning for its report, which is no growth of the test's."""
    logging = item.config.pluginmanager.get_plugin("logging-plugin")
    for handler in (logging.caplog_handler, logging.report_handler) if logging else ():
        handler.records.clear()
        handler.stream.seek(0)
        handler.stream.truncate()
    recorder = getattr(item, "funcargs", {}).get("recwarn")
    if recorder is not None:
        recorder.clear()
        run_test()
    else:
        with warnings.catch_warnings(record=True):
            run_test()


def _nearest(watches: list[Watch]) -> Iterator[tuple[int, str, Figures]]:
    """Each pool once, with the number of the first watch that has it."""
    judged = set()
    for number, watch in enumerate(watches):
        for pool, figures in watch.figures().items():
            if pool not in judged:
                judged.add(pool)
                yield number, pool, figures


def _over_limits(limits: list[Limit], watches: list[Watch]) -> Iterator[str]:
    pools = list(_nearest(watches))
    is_by_default = limits and all(limit.pool is None for limit in limits)
    if is_by_default and not any(figures.allocated_blocks for _, _, figures in pools):
        raise NotMeasuredError(
            "it allocated no tensor; limit other memory with pool='heap', or name pool='cpu' if "
            "that is as it should be"
        )
    for number, pool, _ in pools:
        yield from watches[number].faults(pool, PEAK, limits[number].size)


def _growing(checks: list[NoGrowth], watches: list[Watch]) -> Iterator[str]:
    for number, pool, _ in _nearest(watches):
        yield from watches[number].faults(pool, GROWTH, checks[number].allow)
