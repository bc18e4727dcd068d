"""What the store keeps of one result, and its form in a file."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from peakgate.history.fields import (
    optional,
    optional_commit,
    optional_time,
    required,
    time_text,
)
from peakgate.support.errors import InputError
from peakgate.support.json_file import Json
from peakgate.support.pools import Pool, new_pools_in

FORMAT = 1


class Peak(NamedTuple):
    """A pool's highest figure in a run, as it is gated. With no baseline the last two are None."""

    process: str
    pool: str
    peak: int
    baseline: int | None
    allowed: int | None


class Failure(NamedTuple):
    """A run's first regression. `measure` is `out_of_memory` where that is what happened."""

    process: str
    pool: str
    phase: str
    measure: str
    shape: str
    baseline: int
    measured: int
    site: str


@dataclass(frozen=True)
class Run:
    """`peaks` is empty if the run did not do all its work; its verdict still counts."""

    name: str
    device: str
    is_scenario: bool
    verdict: str
    failure: Failure | None
    environment: dict[str, str]
    peaks: list[Peak]


@dataclass(frozen=True)
class Night:
    result: str  # A digest of the result.json.
    time: datetime
    commit: str | None
    commit_time: datetime | None
    dirty: bool
    runs: list[Run]
    pools: dict[str, Pool] = field(default_factory=dict)  # Those that the first release lacked.


def night_to_text(night: Night) -> str:
    """A line for each run keeps the file both small and readable in a diff."""
    head: Json = {
        "format": FORMAT,
        "result": night.result,
        "time": time_text(night.time),
        "commit": night.commit,
        "commit_time": time_text(night.commit_time),
        "dirty": night.dirty,
    }
    if night.pools:
        head["pools"] = {name: pool._asdict() for name, pool in night.pools.items()}
    lines = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in head.items())
    runs = ",\n".join(f"    {json.dumps(run_to_json(run))}" for run in night.runs)
    return f'{{\n{lines}  "runs": [\n{runs}\n  ]\n}}\n'


def run_to_json(run: Run) -> Json:
    return {
        "name": run.name,
        "device": run.device,
        "scenario": run.is_scenario,
        "verdict": run.verdict,
        "failure": run.failure._asdict() if run.failure else None,
        "environment": run.environment,
        "peaks": [peak._asdict() for peak in run.peaks],
    }


def night_from_json(entry: Json) -> Night:
    time = optional_time(entry, "time")
    if time is None:
        raise InputError("'time' is missing")
    return Night(
        result=required(entry, "result", str),
        time=time,
        commit=optional_commit(entry, "commit"),
        commit_time=optional_time(entry, "commit_time"),
        dirty=bool(optional(entry, "dirty", bool)),
        runs=[run_from_json(run) for run in required(entry, "runs", list)],
        pools=new_pools_in(entry),
    )


def run_from_json(run: Json) -> Run:
    failure = optional(run, "failure", dict)
    return Run(
        name=required(run, "name", str),
        device=required(run, "device", str),
        is_scenario=bool(optional(run, "scenario", bool)),
        verdict=required(run, "verdict", str),
        failure=failure_from_json(failure) if failure else None,
        environment=environment_of(run),
        peaks=[peak_from_json(peak) for peak in required(run, "peaks", list)],
    )


def environment_of(run: Json) -> dict[str, str]:
    return {key: str(value) for key, value in (optional(run, "environment", dict) or {}).items()}


def failure_from_json(failure: Json) -> Failure:
    return Failure(
        process=required(failure, "process", str),
        pool=required(failure, "pool", str),
        phase=optional(failure, "phase", str) or "",
        measure=required(failure, "measure", str),
        shape=optional(failure, "shape", str) or "",
        baseline=optional(failure, "baseline", int) or 0,
        measured=optional(failure, "measured", int) or 0,
        site=optional(failure, "site", str) or "",
    )


def peak_from_json(peak: Json) -> Peak:
    return Peak(
        required(peak, "process", str),
        required(peak, "pool", str),
        required(peak, "peak", int),
        optional(peak, "baseline", int),
        optional(peak, "allowed", int),
    )
