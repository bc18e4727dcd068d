"""Sorts results into sheets: what one picture shows."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Iterator, TypeVar

from peakgate.support.pools import in_reading_order, is_above_start, is_count
from peakgate.support.result import Comparison, Finding, Forecast, OutOfMemory, Process, Run
from peakgate.support.result_file import read_result

Entry = TypeVar("Entry", Comparison, Finding, OutOfMemory)
LONGEST_STEM_BYTES = 240  # Leaves room for a number and a suffix in a file's name.


@dataclass
class Column:
    """One process of one run, with what the run says about it. The lists are by pool."""

    run: Run
    process: Process
    regressions: dict[str, list[Comparison]]
    findings: dict[str, list[Finding]]
    fatal_events: dict[str, list[OutOfMemory]]
    forecast: Forecast | None  # The soonest of those that the terminal shows.
    whole_pools: frozenset[str] = frozenset()  # Its sheet has a failure in their whole figures.

    def is_above_start(self, pool: str) -> bool:
        return is_above_start(pool) and pool not in self.whole_pools

    def base(self, pool: str) -> int:
        """What is taken off the pool's figures to draw them."""
        return self.process.base(pool) if self.is_above_start(pool) else 0


@dataclass
class Sheet:
    """The variants of one name in one result, on one device, in one process."""

    origin: str
    name: str
    device: str
    role: str
    columns: list[Column] = field(default_factory=list)
    stem: str = ""

    @property
    def title(self) -> str:
        device = "sim (simulated device)" if self.device == "sim" else self.device
        role = "" if self.role == "main" else f", {self.role}"
        return f"{self.name} on {device}{role}" + (f", in {self.origin}" if self.origin else "")

    @property
    def pools(self) -> list[str]:
        return in_reading_order(p for column in self.columns for p in column.process.curve.pools)


def variant_order(run: Run) -> int:
    """The bug on the left and its fix on the right, with any workarounds between them."""
    return {"reported": 0, "fixed": 2}.get(run.variant, 1)


def read_sheets(result: Path) -> list[Sheet]:
    return sheets_of(read_result(result).runs)


def sheets_of(runs: Iterable[Run]) -> list[Sheet]:
    sheets: dict[tuple[str, str, str, str], Sheet] = {}
    for run in runs:
        for column in _columns_of(run):
            key = (run.origin, run.name, run.device, column.process.role)
            sheets.setdefault(key, Sheet(*key)).columns.append(column)
    taken: dict[str, int] = {}
    for sheet in sheets.values():
        sheet.columns.sort(key=lambda column: variant_order(column.run))
        failed = (own for column in sheet.columns for own in column.regressions.values())
        whole_pools = frozenset(one.pool for own in failed for one in own if one.whole)
        for column in sheet.columns:
            column.whole_pools = whole_pools
        sheet.stem = _free_stem(sheet, taken)
    return list(sheets.values())


def _columns_of(run: Run) -> Iterator[Column]:
    regressions, findings = _by_role(run.regressions), _by_role(run.findings)
    events = _by_role(event for event in run.out_of_memory if event.fatal)
    in_bytes = [one for one in run.account.forecasts if not is_count(one.pool)]
    forecasts = {forecast.process: forecast for forecast in reversed(in_bytes)}
    for process in run.processes:
        if process.curve.pools and process.curve.step:
            role = process.role
            yield Column(
                run,
                process,
                regressions.get(role, {}),
                findings.get(role, {}),
                events.get(role, {}),
                forecasts.get(role),
            )


def _by_role(entries: Iterable[Entry]) -> dict[str, dict[str, list[Entry]]]:
    grouped: dict[str, dict[str, list[Entry]]] = {}
    for entry in entries:
        grouped.setdefault(entry.process, {}).setdefault(entry.pool, []).append(entry)
    return grouped


def _free_stem(sheet: Sheet, taken: dict[str, int]) -> str:
    """Distinct even without case, as an artifact may be unpacked on any system.

    `taken` has each stem so far, with the last number that was put after it.
    """
    parts = [sheet.origin, sheet.name, sheet.device, "" if sheet.role == "main" else sheet.role]
    stem = ".".join(re.sub(r"[^\w-]", "-", part) for part in parts if part) or "run"
    stem = wanted = stem.encode()[:LONGEST_STEM_BYTES].decode(errors="ignore")
    while stem.casefold() in taken:
        taken[wanted.casefold()] += 1
        stem = f"{wanted}.{taken[wanted.casefold()]}"
    taken[stem.casefold()] = 1
    return stem
