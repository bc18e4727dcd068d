"""What counts as a step or as creep, on made-up series."""

import random

import pytest

from driver import MIB
from peakgate.history.changes import Detector
from peakgate.history.night import Peak

BASE = 100 * MIB


def changes(values, pool="cpu", baselines=None, share=0.01, **options):
    limits = [(b, int(b * (1 + share))) for b in baselines or []] or [(None, None)] * len(values)
    peaks = [Peak("main", pool, int(value), *limit) for value, limit in zip(values, limits)]
    return [(c.kind, c.first, c.last) for c in Detector(peaks, **options).changes()]


def stairs(*rises, nights=10):
    return [int(BASE * (1 + rise)) for rise in rises for _ in range(nights)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([BASE], []),
        (stairs(0), []),
        (stairs(0, 0.009), []),
        (stairs(0, 0.02, nights=1), [("step", 0, 1)]),
        (stairs(0, -0.2), [("step", 9, 10)]),
        ([*stairs(0), 2 * BASE, *stairs(0)], [("step", 9, 10), ("step", 10, 11)]),
        (stairs(0, 0.1, 0.2, 0.3), [("step", 9, 10), ("step", 19, 20), ("step", 29, 30)]),
        (stairs(0, 0.002, 0.004, 0.006), [("creep", 9, 30)]),
        (stairs(0, 0.008, 0.016), [("creep", 9, 20)]),
        ([BASE * 1.02**n for n in range(30)], [("creep", 0, 29)]),
        ([BASE * 0.997**n for n in range(30)], []),
    ],
)
def test_exact_series(values, expected):
    assert changes(values) == expected


def test_creep_is_found_inside_a_wide_tolerance():
    values = [BASE * 1.003**n for n in range(30)]
    assert changes(values, baselines=[BASE] * 30, share=0.2) == [("creep", 0, 29)]


def test_steps_that_updates_accepted_add_up_to_creep_unless_they_are_undone():
    values = stairs(0, 0.1, 0.2, 0.3)
    assert changes(values, baselines=[BASE, *values[:-1]])[-1] == ("creep", 9, 30)
    values += stairs(0)
    assert {kind for kind, _, _ in changes(values, baselines=values)} == {"step"}


@pytest.mark.parametrize(
    ("pool", "spread"),
    [("rss", 4 * MIB), ("private", 30 * MIB), ("heap", 200_000), ("cpu", 2 * MIB)],
)
def test_flat_noise_is_not_marked_even_above_the_tolerance(pool, spread):
    noise = random.Random(1)
    level = 5 * spread if pool == "heap" else 2 * BASE
    for nights in (30, 100, 1000):
        assert changes([noise.gauss(level, spread) for _ in range(nights)], pool) == []


def test_a_noisy_pools_single_night_counts_only_when_it_is_the_latest_and_the_gate_agrees():
    assert changes([*stairs(0), 2 * BASE, *stairs(0)], "rss") == []
    assert changes([*stairs(0), 2 * BASE], "rss") == []
    assert changes([*stairs(0), 2 * BASE], "rss", is_confirmed=True) == [("step", 9, 10)]


def test_a_step_and_creep_are_found_through_noise():
    noise = random.Random(2)
    assert changes([noise.gauss(v, 2 * MIB) for v in stairs(0, 0.5)], "rss") == [("step", 9, 10)]
    ((kind, first, last),) = changes(
        [noise.gauss(BASE + n * MIB // 2, 2 * MIB) for n in range(100)], "rss"
    )
    assert (kind, first < 20, last > 80) == ("creep", True, True)
