"""Looks past slow creep for a commit that is a regression by itself.

Under creep, the first commit to fail is only the last straw. Creep is as steep on one side of any
commit as on the other, so the steeper side is the one that holds a jump.
"""

from __future__ import annotations

from operator import attrgetter
from typing import NamedTuple

from peakgate.bisect.judge import Judge
from peakgate.bisect.search import BAD, GOOD, SKIP, search
from peakgate.bisect.trial import Trial
from peakgate.support.pools import is_cause_pool
from peakgate.support.result import Comparison

_kind_of = attrgetter("measure", "process", "pool", "phase", "shape")


class Gauge(NamedTuple):
    """The figure that one regression is about, which can be read at any commit."""

    name: str
    device: str
    regression: Comparison

    def read(self, trial: Trial) -> float:
        """In allowances. Raises LookupError if the trial does not have the figure."""
        wanted = self.regression
        run = {(run.name, run.device): run for run in trial.runs}[self.name, self.device]
        allowance = max(1, wanted.allowed - wanted.expected)
        if wanted.measure == "growth":
            twins = (r.measured for r in run.regressions if _kind_of(r) == _kind_of(wanted))
            return max(twins, default=wanted.baseline) / allowance
        process = {process.role: process for process in run.processes}[wanted.process]
        if wanted.phase in ("imports", "teardown"):
            raise LookupError(wanted.phase)  # The epochs do not have these.
        epoch = process.epochs[wanted.epoch]
        phase = epoch.phases.get(wanted.phase)
        levels = (phase.pools if phase else epoch.pools)[wanted.pool]
        level = {"peak": levels.peak, "end": levels.end}[wanted.measure]
        return (level - (0 if wanted.whole else process.base(wanted.pool))) / allowance


def gauges_of(trial: Trial) -> list[Gauge]:
    """Noisy pools are used only where no other failed."""
    gauges = [Gauge(r.name, r.device, each) for r in trial.runs for each in r.regressions]
    return [gauge for gauge in gauges if is_cause_pool(gauge.regression.pool)] or gauges


def ran_out_of_memory(trial: Trial) -> bool:
    return any(run.outcome == "out_of_memory" for run in trial.runs)


def is_last_straw(judge: Judge, commit: str) -> bool:
    """Whether it is known to add less than one allowance to each figure of its first parent."""
    trial = judge.trial(commit)
    parent = judge.worktree.git.answer("rev-parse", "--verify", f"{commit}^")
    if not parent or ran_out_of_memory(trial):
        return False
    before = judge.trial(parent)
    try:
        return all(gauge.read(trial) - gauge.read(before) <= 1 for gauge in gauges_of(trial))
    except LookupError:
        return False


def find_jump(judge: Judge, straw: str, bad: str) -> list[str]:
    """As `search`, among the commits after `straw`. Empty if they only creep."""
    if straw == bad:
        return []
    git = judge.worktree.git
    low, high = judge.trial(straw), judge.trial(bad)

    def has_jumped(middle: Trial) -> bool:
        if ran_out_of_memory(middle) or ran_out_of_memory(high):
            return ran_out_of_memory(middle)
        left, right = git.count(low.commit, middle.commit), git.count(middle.commit, high.commit)
        bends = [
            (gauge.read(middle) - gauge.read(low)) / max(left, 1)
            - (gauge.read(high) - gauge.read(middle)) / max(right, 1)
            for gauge in gauges_of(high)
        ]
        return max(bends, key=abs, default=0) > 0

    def classify(commit: str) -> str:
        nonlocal low, high
        middle = judge.trial(commit)
        if middle.verdict == "unjudged":
            return SKIP
        try:
            is_after = has_jumped(middle)
        except LookupError:
            return SKIP
        low, high = (low, middle) if is_after else (middle, high)
        return BAD if is_after else GOOD

    suspects = search(git, straw, bad, classify)
    # Skipped commits may have crept too, so each is given an allowance.
    try:
        rise = max((gauge.read(high) - gauge.read(low) for gauge in gauges_of(high)), default=0)
    except LookupError:
        rise = 0
    return suspects if ran_out_of_memory(high) or rise > len(suspects) else []
