"""Finds the steps and the creep in one pool's peaks. docs/history.md states the rules."""

from __future__ import annotations

import heapq
from statistics import median
from typing import Iterator, NamedTuple

from peakgate.history.night import Peak
from peakgate.support import pools

NOISE_MULTIPLE = 8  # Calibrated by benchmarks/history.py.
FEWEST_NIGHTS_FOR_NOISE = 8
PACE_WINDOW = 7
FEWEST_RISES = 3


class Change(NamedTuple):
    """`first` indexes the last peak before the change, and `last` the first that has all of it."""

    kind: str  # step or creep
    first: int
    last: int
    size: int  # A creep's leaves out any step within it, unless it is made of accepted steps.
    is_current: bool  # Most of it is still there on the latest night.


def median_of_threes(values: list[int]) -> list[int]:
    """Drops one-night outliers and keeps edges sharp. The ends stay as they are."""
    middle = [sorted(three)[1] for three in zip(values, values[1:], values[2:])]
    return [values[0], *middle, values[-1]] if middle else list(values)


def noise_of(values: list[int]) -> int:
    """How far nights stick out from both neighbours: 0 for stairs or a slope, else about 1 SD."""
    if len(values) < FEWEST_NIGHTS_FOR_NOISE:
        return 0
    distances = sorted(abs(a - b) for a, b in zip(values, median_of_threes(values)))
    return distances[int(0.8 * len(distances))]


class Detector:
    """`is_confirmed` says that the gate failed in this pool on the latest night."""

    def __init__(self, peaks: list[Peak], *, is_confirmed: bool = False) -> None:
        self.peaks = peaks
        self.pool = peaks[0].pool
        self.levels = values = [peak.peak for peak in peaks]
        self.noise = noise_of(values)
        if self.noise or not pools.is_tensor_pool(self.pool):
            self.levels = median_of_threes(values)
            if len(values) >= 3:
                self.levels[0] = self.levels[1]
            if len(values) >= 2 and not is_confirmed:
                self.levels[-1] = self.levels[-2]

    def changes(self) -> list[Change]:
        steps = list(self.steps())
        slow = list(self.slow_rises(steps))
        stairs = self.accepted_stairs(steps)
        if stairs:
            slow = [c for c in slow if c.first < stairs.first or c.last > stairs.last] + [stairs]
        return steps + slow

    def allowance(self, index: int) -> float:
        peak = self.peaks[index]
        if peak.baseline is None or peak.allowed is None:
            return pools.default_allowance(self.pool, self.levels[index])
        return peak.allowed - peak.baseline

    def step_threshold(self, index: int) -> float:
        return max(self.allowance(index), NOISE_MULTIPLE * self.noise)

    def creep_threshold(self, index: int) -> float:
        """Tensors repeat to the byte, so their creep can be named before it fails the gate."""
        if not pools.is_tensor_pool(self.pool):
            return self.step_threshold(index)
        usual = pools.default_allowance(self.pool, self.levels[index])
        return max(min(usual, self.allowance(index)) / 2, NOISE_MULTIPLE * self.noise)

    def change(self, kind: str, first: int, last: int, size: int) -> Change:
        undone = self.levels[last] - self.levels[-1]
        return Change(kind, first, last, size, is_current=2 * undone * size < size * size)

    def steps(self) -> Iterator[Change]:
        moves = [after - before for before, after in zip(self.levels, self.levels[1:])]
        for index, move in enumerate(moves):
            if not move or abs(move) <= self.step_threshold(index):
                continue
            # A rise like those of the nights around it is part of a slope.
            start = max(0, min(index - PACE_WINDOW // 2, len(moves) - PACE_WINDOW))
            pace = median(moves[start : start + PACE_WINDOW]) if len(moves) >= PACE_WINDOW else 0
            if abs(move - max(pace, 0)) > self.step_threshold(index):
                yield self.change("step", index, index + 1, move)

    def slow_rises(self, steps: list[Change]) -> Iterator[Change]:
        """Each climb from a trough to a crest that is left when the steps are taken out."""
        sizes = {step.last: step.size for step in steps}
        rest, taken = [], 0
        for index, level in enumerate(self.levels):
            taken += sizes.get(index, 0)
            rest.append(level - taken)
        trough = crest = 0
        for index, level in enumerate(rest):
            if level > rest[crest]:
                crest = index
            elif level <= rest[trough] or rest[crest] - level > self.step_threshold(crest):
                yield from self.climb(rest, trough, crest)
                trough = crest = index
        yield from self.climb(rest, trough, crest)

    def climb(self, rest: list[int], trough: int, crest: int) -> Iterator[Change]:
        rise = rest[crest] - rest[trough]
        if rise <= 0 or rise <= self.creep_threshold(trough):
            return
        # Leaves out the flat nights at either end.
        slack = max(2 * self.noise, rise / 100)
        last = next(i for i in range(trough, crest + 1) if rest[i] >= rest[crest] - slack)
        first = next(i for i in range(last, trough - 1, -1) if rest[i] <= rest[trough] + slack)
        rises = [rest[i + 1] - rest[i] for i in range(first, last) if rest[i + 1] > rest[i]]
        is_gradual = len(rises) >= FEWEST_RISES and 2 * max(rises) <= rise
        if is_gradual or rise > self.step_threshold(trough):
            kind = "creep" if last - first > 1 else "step"
            yield self.change(kind, first, last, rest[last] - rest[first])

    def accepted_stairs(self, steps: list[Change]) -> Change | None:
        """Steps up that `update` accepted one at a time, and that nothing has taken back."""
        stairs: list[tuple[float, Change]] = []  # A heap, with the highest midpoint first.
        for step, end in zip(steps, [*(step.last for step in steps[1:]), len(self.peaks)]):
            if step.size < 0:
                while stairs and -stairs[0][0] >= self.levels[step.last]:
                    heapq.heappop(stairs)
            elif any((p.baseline or 0) > self.midpoint(step) for p in self.peaks[step.last : end]):
                heapq.heappush(stairs, (-self.midpoint(step), step))
        if len(stairs) < FEWEST_RISES:
            return None
        first, last = min(s.first for _, s in stairs), max(s.last for _, s in stairs)
        return self.change("creep", first, last, self.levels[last] - self.levels[first])

    def midpoint(self, step: Change) -> float:
        return self.levels[step.first] + step.size / 2
