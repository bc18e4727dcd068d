"""What a run's verdict means for its reader, once its verb and being a canary are counted."""

from __future__ import annotations

from collections import Counter
from enum import Enum
from typing import Iterable, Sequence

from peakgate.report.model import Result, Run
from peakgate.support.pools import is_virtual


class Status(Enum):
    """From worst to best. Each has a sign and a word, so that colour is never the only cue."""

    OUT_OF_MEMORY = "out of memory"
    REGRESSION = "regression"
    CANARY_MISSED = "canary missed"
    UNJUDGED = "unjudged"
    MEASURED = "measured"
    PASS = "pass"
    RECORDED = "recorded"
    CANARY_CAUGHT = "canary caught"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def is_failure(self) -> bool:
        return self in (Status.OUT_OF_MEMORY, Status.REGRESSION)

    @property
    def is_error(self) -> bool:
        return self in (Status.CANARY_MISSED, Status.UNJUDGED)

    @property
    def needs_attention(self) -> bool:
        return self.is_failure or self.is_error

    @property
    def tone(self) -> str:
        if self.needs_attention:
            return "bad" if self.is_failure else "doubt"
        return "plain" if self is Status.MEASURED else "good"

    @property
    def sign(self) -> str:
        return {"bad": "✗", "doubt": "?", "plain": "•", "good": "✓"}[self.tone]


_RANKS = {status: rank for rank, status in enumerate(Status)}
_TALLIES = {
    Status.OUT_OF_MEMORY: "ran out of memory",
    Status.REGRESSION: "regressed",
    Status.CANARY_MISSED: "of the canaries passed, so the gate is not to be trusted",
    Status.UNJUDGED: "could not be judged",
    Status.MEASURED: "measured",
    Status.PASS: "passed",
    Status.RECORDED: "recorded",
    Status.CANARY_CAUGHT: "canaries caught",
}


def status_of(run: Run) -> Status:
    """A verdict that this release does not know is unjudged."""
    if run.verdict == "regression":
        if run.canary:
            return Status.CANARY_CAUGHT
        return Status.OUT_OF_MEMORY if run.outcome == "out_of_memory" else Status.REGRESSION
    if run.verdict == "pass":
        if run.canary:
            return Status.CANARY_MISSED
        return Status.RECORDED if run.verb == "update" else Status.PASS
    return Status.MEASURED if run.verb == "run" and run.was_measured else Status.UNJUDGED


def overall_status(results: Sequence[Result]) -> Status:
    """The worst of the results' own verdicts."""
    return min(map(_status_of_result, results), key=lambda status: status.rank)


def _status_of_result(result: Result) -> Status:
    if result.verdict == "regression":
        return Status.REGRESSION
    if result.verdict == "pass" and result.runs:
        return Status.RECORDED if result.verb == "update" else Status.PASS
    statuses = set(map(status_of, result.runs))
    return Status.MEASURED if statuses == {Status.MEASURED} else Status.UNJUDGED


def runs_of(results: Iterable[Result]) -> list[Run]:
    return [run for result in results for run in result.runs]


def tally(results: Sequence[Result]) -> str:
    counts = Counter(map(status_of, runs_of(results)))
    words = dict(_TALLIES)
    if counts[Status.CANARY_CAUGHT] == 1:
        words[Status.CANARY_CAUGHT] = "canary caught"
    parts = [f"{counts[status]} {words[status]}" for status in Status if counts[status]]
    on_virtual = sum(is_virtual(run.device) for run in runs_of(results))
    if on_virtual:
        share = "" if on_virtual == sum(counts.values()) else f"{on_virtual} of them "
        parts.append(f"{share}on a virtual GPU")
    empty = [result.origin or "the result" for result in results if not result.runs]
    return ", ".join(parts + [f"{origin} has no runs" for origin in empty])
