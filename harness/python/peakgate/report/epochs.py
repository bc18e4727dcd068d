"""epochs.csv: a row for each pool of each epoch, and of each of its phases."""

from __future__ import annotations

import csv
import io
from functools import lru_cache
from itertools import islice
from typing import Iterator, Tuple, Union

from peakgate.support.result import Process, Results
from peakgate.support.text import LONGEST_REPEATED_NAME, clipped

COLUMNS = (
    *("result", "name", "variant", "device", "status", "process"),
    *("epoch", "phase", "steps", "pool", "start", "peak", "end"),
    *("gated_peak", "baseline", "allowed", "shift"),
)
Row = Tuple[Union[str, int, None], ...]
_ROWS_IN_A_PART = 1000
_UNGATED = (None, None, None, None)


def epochs_csv(results: Results) -> Iterator[str]:
    """In parts, as the whole can be larger than the result."""
    rows = _all_rows(results)
    while some := list(islice(rows, _ROWS_IN_A_PART)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(some)
        yield text.getvalue()


def _all_rows(results: Results) -> Iterator[Row]:
    yield COLUMNS
    for run in results.runs:
        names = [run.origin, run.name, run.variant, run.device, run.account.status.name]
        for process in run.processes:
            identity = tuple(map(_inert, [*names, process.role]))
            yield from (identity + row for row in _rows(process))


def _rows(process: Process) -> Iterator[Row]:
    gated = {
        (pool, peak.epoch): (peak.measured, peak.baseline, peak.allowed, peak.shift)
        for pool, peaks in process.epoch_peaks.items()
        for peak in peaks
    }
    shared = set(filter(process.has_one_peak_for_all_epochs, process.epoch_peaks))
    for epoch in process.epochs:
        for pool, levels in epoch.pools.items():
            gate = gated.get((pool, 0 if pool in shared else epoch.index), _UNGATED)
            figures = (process.start.get(pool), levels.peak, levels.end)
            yield (epoch.index, "", epoch.steps, _inert(pool), *figures, *gate)
        for name, phase in epoch.phases.items():
            for pool, levels in phase.pools.items():
                figures = (process.start.get(pool), levels.peak, levels.end)
                yield (epoch.index, _inert(name), phase.steps, _inert(pool), *figures, *_UNGATED)


@lru_cache(maxsize=256)
def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = clipped(text, LONGEST_REPEATED_NAME)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
