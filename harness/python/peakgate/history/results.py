"""Reduces a result.json to the night that the store keeps."""

from __future__ import annotations

import hashlib
import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Iterator

from peakgate.history.fields import (
    optional,
    optional_commit,
    optional_time,
    required,
)
from peakgate.history.night import Failure, Night, Peak, Run, environment_of, failure_from_json
from peakgate.support.errors import InputError, reading
from peakgate.support.files import is_folder
from peakgate.support.json_file import LARGEST_NUMBER, Json
from peakgate.support.pools import is_above_start, new_pools_in
from peakgate.support.result_file import RESULT_NAME, read_result_json
from peakgate.support.text import LONGEST_REPEATED_NAME, brief, clipped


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
    with reading(path):
        # A result's digest depends on how it is decoded, so that must stay as it is.
        result = read_result_json(path, bad_utf8="replace")
        return reduce_result(result, datetime.fromtimestamp(path.stat().st_mtime, timezone.utc))


def reduce_result(result: Json, written: datetime) -> Night:
    return Night(
        result=hashlib.sha256(json.dumps(result, sort_keys=True).encode()).hexdigest()[:32],
        time=optional_time(result, "time") or written,
        commit=optional_commit(result, "commit"),
        commit_time=optional_time(result, "commit_time"),
        dirty=bool(optional(result, "dirty", bool)),
        runs=[reduce_run(run) for run in required(result, "runs", list) if is_followed(run)],
        pools=new_pools_in(result),
    )


def is_followed(run: Json) -> bool:
    return not optional(run, "canary", bool) and optional(run, "variant", str) in ("fixed", None)


def reduce_run(run: Json) -> Run:
    processes = required(run, "processes", list) if did_all_its_work(run) else []
    return Run(
        name=required(run, "name", str),
        device=required(run, "device", str),
        is_scenario=not optional(run, "command", list),
        verdict=required(run, "verdict", str),
        failure=failure_of(run),
        environment=environment_of(run),
        peaks=[storable(peak) for process in processes for peak in peaks_of(process)],
    )


def did_all_its_work(run: Json) -> bool:
    """A run that did less would draw a false improvement."""
    if required(run, "outcome", str) != "completed" or optional(run, "measured", bool) is False:
        return False
    if optional(run, "has_baseline", bool) and optional(run, "reason", str):
        return False  # Even beside a regression.
    # Any other reason is a blind spot, a missing rank, or less work than the baseline has.
    reason = optional(run, "reason", str)
    if run.get("verdict") != "unjudged" or not reason:
        return True
    key = optional(run, "reason_key", str)  # The first release wrote none.
    return key == "no_baseline" if key else reason.startswith("no baseline")


def failure_of(run: Json) -> Failure | None:
    if run.get("verdict") != "regression":
        return None
    if run.get("outcome") == "out_of_memory":
        events = optional(run, "out_of_memory", list) or [{}]
        process, pool, phase = (
            optional(events[-1], key, str) or "" for key in ("process", "pool", "phase")
        )
        return Failure(process, pool, phase, "out_of_memory", "", 0, 0, "")
    regressions = optional(run, "regressions", list)
    if not regressions:
        return None
    failure = failure_from_json(regressions[0])
    shift = optional(regressions[0], "shift", int) or 0
    failure = failure._replace(baseline=within_range(failure.baseline + shift))
    sites = optional(regressions[0], "sites", list)
    if sites and optional(sites[0], "file", str):
        return failure._replace(site=f"{sites[0]['file']}:{optional(sites[0], 'line', int) or 0}")
    return failure


def peaks_of(process: Json) -> Iterator[Peak]:
    role = clipped(required(process, "role", str), LONGEST_REPEATED_NAME)
    judged = optional(process, "epoch_peaks", dict) or {}
    for pool, peak in gated_peaks(process).items():
        epochs = optional(judged, pool, list)
        if not epochs:
            yield Peak(role, pool, peak, None, None)
            continue
        baseline, allowed = max(map(band_of, epochs))
        # The peak is judged without what is set apart, and so its band is drawn without it too.
        apart = max(required(epoch, "measured", int) for epoch in epochs) - peak
        if "shift" not in epochs[0]:
            apart = starting_level(process, pool)
        yield Peak(role, pool, peak, baseline - apart, allowed - apart)


def band_of(epoch: Json) -> tuple[int, int]:
    shift = optional(epoch, "shift", int) or 0
    return required(epoch, "baseline", int) + shift, required(epoch, "allowed", int)


def within_range(size: int) -> int:
    return max(-LARGEST_NUMBER, min(size, LARGEST_NUMBER))


def storable(peak: Peak) -> Peak:
    """A figure less its start may be out of range, and its entry could then never be read."""
    if any(abs(size or 0) > LARGEST_NUMBER for size in (peak.peak, peak.baseline, peak.allowed)):
        raise InputError(f"a figure of '{brief(peak.pool)}', less its start, does not fit 64 bits")
    return peak


def starting_level(process: Json, pool: str) -> int:
    """What the gate subtracts from the pool's absolute figures."""
    start = optional(process, "start", dict) or {}
    return (optional(start, pool, int) or 0) if is_above_start(pool) else 0


def gated_peaks(process: Json) -> dict[str, int]:
    """They leave out `setup`."""
    peaks: dict[str, int] = {}
    for epoch in required(required(process, "gated", dict), "epochs", list):
        for pool, levels in required(epoch, "pools", dict).items():
            peaks[pool] = max(peaks.get(pool, 0), required(levels, "peak", int))
    return peaks
