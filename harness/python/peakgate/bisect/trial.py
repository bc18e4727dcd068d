"""What came of gating one commit."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from peakgate.history.phrases import failure_phrase
from peakgate.history.results import failure_of
from peakgate.support.pools import is_virtual
from peakgate.support.result import Run
from peakgate.support.result_file import read_result


@dataclass(frozen=True)
class Trial:
    commit: str
    verdict: str  # pass, regression or unjudged
    reason: str = ""
    runs: Sequence[Run] = ()
    was_refused: bool = False  # peakgate found fault with its arguments.


def read_trial(commit: str, file: Path) -> Trial:
    """Raises InputError if the result is missing or damaged."""
    result = read_result(file)
    return Trial(commit, result.verdict, _reason_for(result.verdict, result.runs), result.runs)


def _reason_for(verdict: str, runs: Sequence[Run]) -> str:
    """In the history's words, from the first run with that verdict."""
    for run in runs:
        if run.verdict == verdict != "pass":
            reason = failure_phrase(failure_of(run)) if verdict == "regression" else run.reason
            is_named = len(runs) > 1 or is_virtual(run.device)
            return f"{run.name} on {run.device}: {reason}" if is_named else reason
    return ""
