"""Folds a run's many failed comparisons into the few faults behind them, and ranks the runs."""

from __future__ import annotations

from typing import Iterable, NamedTuple, Sequence, Tuple, TypeVar
from weakref import WeakKeyDictionary

from peakgate.report.model import Comparison, Finding, OutOfMemory, Run, Site
from peakgate.report.status import Status, status_of
from peakgate.support.pools import is_cause_pool

GROWTH_SHAPES = ("leak", "accumulation")
Place = Tuple[str, str]  # A process and a pool.
Entry = TypeVar("Entry", Comparison, Finding, OutOfMemory)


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
            return self.level.rise
        return self.finding.bytes if self.finding else 0


# Every output asks for them, several times.
_faults: WeakKeyDictionary[Run, list[Fault]] = WeakKeyDictionary()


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
    if run not in _faults:
        _faults[run] = _fold(run)
    return _faults[run]


def by_place(entries: Iterable[Entry]) -> dict[Place, list[Entry]]:
    grouped: dict[Place, list[Entry]] = {}
    for entry in entries:
        grouped.setdefault((entry.process, entry.pool), []).append(entry)
    return grouped


def _fold(run: Run) -> list[Fault]:
    regressions, findings = by_place(run.regressions), by_place(run.findings)
    places = [*regressions, *by_place(warnings_of(run))]
    event = fatal_event(run)
    if event and (is_cause_pool(event.pool) or not places):
        places.insert(0, (event.process, event.pool))
    return [
        _fault_at(*place, regressions.get(place, []), findings.get(place, []))
        for place in dict.fromkeys(places)
    ]


def worst_fault(run: Run) -> Fault | None:
    return next(iter(faults_of(run)), None)


def _telling(regressions: list[Comparison]) -> list[Comparison]:
    """As in the terminal: the growth, and the highest level of those that rose most."""
    kinds: dict[tuple[bool, bool], list[Comparison]] = {}
    for one in regressions:
        kinds.setdefault((one.measure == "growth", one.phase == "imports"), []).append(one)
    shown = []
    for alike in kinds.values():
        largest = max(one.rise for one in alike)
        large = (one for one in alike if one.rise >= min(largest, largest // 2))
        shown.append(max(large, key=lambda one: one.measured))
    return shown


def cautions_of(run: Run) -> list[Fault]:
    """What failed in a first run alone, and new growth too slow to fail. Its notes tell of each."""
    return [
        _fault_at(*place, own, [])
        for comparisons in (run.forgiven, run.warnings)
        for place, own in by_place(comparisons).items()
    ]


def _fault_at(
    process: str, pool: str, regressions: list[Comparison], findings: list[Finding]
) -> Fault:
    shown = _telling(regressions)
    shape = next((regression.shape for regression in shown if regression.shape), "")
    if shown:
        findings = [finding for finding in findings if finding.shape == shape]
    # The comparison that is shown need not be the one that carries the sites.
    evidence: list[Comparison | Finding] = [*shown, *regressions, *findings[:1]]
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
            return status.rank, True, not (run.forgiven or run.warnings), 0
        return status.rank, False, not is_cause_pool(fault.pool), -fault.size

    return sorted(runs, key=badness)


def noteworthy(runs: Iterable[Run]) -> list[Run]:
    """Worst first, those that a reader should hear of. A caught canary is not one."""

    def is_noteworthy(run: Run) -> bool:
        status = status_of(run)
        if status is Status.PASS:
            return bool(run.forgiven or run.warnings)
        return status.needs_attention or (status is Status.MEASURED and bool(warnings_of(run)))

    return worst_first(filter(is_noteworthy, runs))
