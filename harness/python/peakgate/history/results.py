"""Reduces a result.json to the night that the store keeps."""

from __future__ import annotations

import hashlib
import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Iterator

import msgspec

from peakgate.history.night import Failure, Night, Peak, Run
from peakgate.support import result
from peakgate.support.errors import InputError, reading
from peakgate.support.files import is_folder
from peakgate.support.result_file import RESULT_NAME, read_result
from peakgate.support.text import LONGEST_REPEATED_NAME, clipped


def result_files(path: Path) -> list[Path]:
    """A folder with no result of its own stands for all those below it, as in a CI download."""
    if not is_folder(path):
        return [path]
    with reading(path):
        if (path / RESULT_NAME).exists():
            return [path / RESULT_NAME]
        below = sorted(path.rglob(RESULT_NAME))
        if not below:
            raise InputError(f"holds no {RESULT_NAME}")
    return below


def read_night(path: Path) -> Night:
    read = read_result(path)
    with reading(path):
        if not path.is_file():
            raise InputError("is not a file")
        # Stores know a result by this digest, so how it is made must stay as it is.
        document = json.loads(path.read_text("utf-8-sig"))
        written = datetime.fromtimestamp(path.stat().st_mtime, timezone.utc)
        return Night(
            result=hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:32],
            time=time_in(read.time) or written,
            commit=read.commit,
            commit_time=time_in(read.commit_time),
            dirty=read.dirty,
            runs=[reduce_run(r) for r in read.runs if r.variant == "fixed" and not r.canary],
            pools=read.pools,
        )


def time_in(text: str | None) -> datetime | None:
    try:
        return msgspec.convert(text, datetime) if text else None
    except msgspec.ValidationError:
        raise InputError("has a time that is not in the form of RFC 3339") from None


def reduce_run(run: result.Run) -> Run:
    processes = run.processes if did_all_its_work(run) else []
    return Run(
        name=run.name,
        device=run.device,
        is_scenario=not run.command,
        verdict=run.verdict,
        failure=failure_of(run),
        environment=run.environment,
        peaks=[peak for process in processes for peak in peaks_of(process)],
    )


def did_all_its_work(run: result.Run) -> bool:
    """A run that did less would draw a false improvement.

    Any other reason is a blind spot, a missing rank, or less work than the baseline has.
    """
    is_whole = run.outcome == "completed" and run.measured
    return is_whole and (not run.reason or run.reason_key == "no_baseline")


def failure_of(run: result.Run) -> Failure | None:
    if run.verdict != "regression":
        return None
    if run.outcome == "out_of_memory":
        places = [(event.process, event.pool, event.phase) for event in run.out_of_memory]
        return Failure(*(places[-1] if places else ("", "", "")), "out_of_memory", "", 0, 0, "")
    if not run.regressions:
        return None
    first = run.regressions[0]
    site = "".join(f"{site.file}:{site.line}" for site in first.sites[:1] if site.file)
    where = (first.process, first.pool, first.phase)
    figures = (first.expected, first.measured)
    return Failure(*where, first.measure, first.shape, *figures, site, first.kind, first.module)


def peaks_of(process: result.Process) -> Iterator[Peak]:
    """They leave out `setup`."""
    role = clipped(process.role, LONGEST_REPEATED_NAME)
    peaks: dict[str, int] = {}
    for epoch in process.gated.epochs:
        for pool, levels in epoch.pools.items():
            peaks[pool] = max(peaks.get(pool, 0), levels.peak)
    for pool, peak in peaks.items():
        epochs = process.epoch_peaks.get(pool)
        if not epochs:
            yield Peak(role, pool, peak, None, None)
            continue
        baseline, allowed = max((one.baseline + one.shift, one.allowed) for one in epochs)
        # The peak is judged without what is set apart, and so its band is drawn without it too.
        apart = max(one.measured for one in epochs) - peak
        yield Peak(role, pool, peak, baseline - apart, allowed - apart)
