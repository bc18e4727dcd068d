"""Folds a run's many failed comparisons into the few faults behind them, and ranks the runs."""

from __future__ import annotations

from typing import Iterable, NamedTuple, Sequence

from peakgate.report.model import Comparison, Finding, OutOfMemory, Run, Site
from peakgate.report.pools import is_cause_pool
from peakgate.report.status import Status, status_of

GROWTH_SHAPES = ("leak", "accumulation")


class Fault(NamedTuple):
    """All that a run says about one pool of one process."""

    process: str
    pool: str
    shape: str
    level: Comparison | None
    growth: Comparison | None
    finding: Finding | None
    sites: Sequence[Site]
    holder: str
    advice: str

    @property
    def size(self) -> int:
        if self.level:
            return self.level.measured - self.level.baseline
        return self.finding.bytes if self.finding else 0


def telling_regressions(run: Run) -> list[Comparison]:
    """In each pool, the growth and the highest of the levels say it all, as in the terminal."""
    shown: dict[tuple[str, str, bool], Comparison] = {}
    for regression in run.regressions:
        kind = (regression.process, regression.pool, regression.measure == "growth")
        if kind not in shown or regression.measured > shown[kind].measured:
            shown[kind] = regression
    return list(shown.values())


def fatal_event(run: Run) -> OutOfMemory | None:
    return next((event for event in run.out_of_memory if event.fatal), None)


def warnings_of(run: Run) -> list[Finding]:
    """Growth that failed no gate. Resident memory is left out where its cause is known."""
    has_cause = bool(run.findings) and is_cause_pool(run.findings[0].pool)
    gated = {(r.process, r.pool, r.shape) for r in run.regressions}
    return [
        finding
        for finding in run.findings
        if finding.shape in GROWTH_SHAPES
        and (finding.process, finding.pool, finding.shape) not in gated
        and (is_cause_pool(finding.pool) or not has_cause or run.verb == "run")
    ]


def faults_of(run: Run) -> list[Fault]:
    """Worst first: the pool that ran out, the pools that regressed, then the warnings."""
    places = [(entry.process, entry.pool) for entry in run.regressions]
    places += [(entry.process, entry.pool) for entry in warnings_of(run)]
    event = fatal_event(run)
    if event and (is_cause_pool(event.pool) or not places):
        places.insert(0, (event.process, event.pool))
    telling = telling_regressions(run)
    return [_fault_at(run, telling, *place) for place in dict.fromkeys(places)]


def worst_fault(run: Run) -> Fault | None:
    return next(iter(faults_of(run)), None)


def _fault_at(run: Run, telling: list[Comparison], process: str, pool: str) -> Fault:
    shown = [r for r in telling if (r.process, r.pool) == (process, pool)]
    regressions = shown + [r for r in run.regressions if (r.process, r.pool) == (process, pool)]
    findings = [f for f in run.findings if (f.process, f.pool) == (process, pool)]
    shape = next((regression.shape for regression in shown if regression.shape), "")
    if shown:
        findings = [finding for finding in findings if finding.shape == shape]
    # The comparison that is shown need not be the one that carries the sites.
    evidence: list[Comparison | Finding] = [*regressions, *findings[:1]]
    return Fault(
        process=process,
        pool=pool,
        shape=findings[0].shape if findings else shape,
        level=next((r for r in shown if r.measure != "growth"), None),
        growth=next((r for r in shown if r.measure == "growth"), None),
        finding=findings[0] if findings else None,
        sites=next((entry.sites for entry in evidence if entry.sites), ()),
        holder=next((entry.holder for entry in evidence if entry.holder), ""),
        advice=next((entry.advice for entry in evidence if entry.advice), ""),
    )


def worst_first(runs: Iterable[Run]) -> list[Run]:
    """By status, then causes before symptoms, then by size. Equals keep their order."""

    def badness(run: Run) -> tuple[int, bool, bool, int]:
        status = status_of(run)
        fault = worst_fault(run) if status.is_failure or status is Status.MEASURED else None
        if fault is None:
            return status.rank, True, True, 0
        return status.rank, False, not is_cause_pool(fault.pool), -fault.size

    return sorted(runs, key=badness)


def noteworthy(runs: Iterable[Run]) -> list[Run]:
    """Worst first, those that a reader should hear of. A caught canary is not one."""

    def is_noteworthy(run: Run) -> bool:
        status = status_of(run)
        return status.needs_attention or (status is Status.MEASURED and bool(warnings_of(run)))

    return worst_first(filter(is_noteworthy, runs))
