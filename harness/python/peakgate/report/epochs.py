"""epochs.csv: a row for each pool of each epoch, and of each of its phases."""

from __future__ import annotations

import csv
import io
from typing import Iterator, Sequence

from peakgate.report.model import Process, Result
from peakgate.report.status import runs_of, status_of

COLUMNS = (
    *("result", "name", "variant", "device", "status", "process"),
    *("epoch", "phase", "steps", "pool", "start", "peak", "end"),
    *("gated_peak", "baseline", "allowed"),
)
_UNGATED = (None, None, None)


def epochs_csv(results: Sequence[Result]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for run in runs_of(results):
        names = [run.origin, run.name, run.variant, run.device, status_of(run).value]
        for process in run.processes:
            identity = tuple(map(_inert, [*names, process.role]))
            writer.writerows(identity + row for row in _rows(process))
    return text.getvalue()


def _rows(process: Process) -> Iterator[tuple[str | int | None, ...]]:
    gated = {
        (pool, peak.epoch): (peak.measured, peak.baseline, peak.allowed)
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


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
