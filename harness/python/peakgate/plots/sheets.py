"""Sorts results into sheets: what one picture shows."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Sequence, TypeVar

from peakgate.report.model import Comparison, Finding, OutOfMemory, Process, Run
from peakgate.report.pools import ABOVE_START, in_reading_order
from peakgate.report.results import read_result

LONGEST_STEM_BYTES = 240  # Leaves room for a number and a suffix in a file's name.
Entry = TypeVar("Entry", Comparison, Finding, OutOfMemory)


@dataclass
class Column:
    """One process of one run."""

    run: Run
    process: Process

    def base(self, pool: str) -> int:
        """What to take off the pool's figures, so that they read as the gate judges them."""
        return self.process.start.get(pool, 0) if pool in ABOVE_START else 0

    def own(self, entries: Sequence[Entry], pool: str) -> list[Entry]:
        """Those of one of the run's lists that are about this process and pool."""
        return [e for e in entries if e.pool == pool and e.process == self.process.role]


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
        for process in run.processes:
            if process.curve.pools and process.curve.step:
                key = (run.origin, run.name, run.device, process.role)
                sheets.setdefault(key, Sheet(*key)).columns.append(Column(run, process))
    taken: set[str] = set()
    for sheet in sheets.values():
        sheet.columns.sort(key=lambda column: variant_order(column.run))
        sheet.stem = _free_stem(sheet, taken)
    return list(sheets.values())


def _free_stem(sheet: Sheet, taken: set[str]) -> str:
    """Distinct even without case, as an artifact may be unpacked on any system."""
    parts = [sheet.origin, sheet.name, sheet.device, "" if sheet.role == "main" else sheet.role]
    stem = ".".join(re.sub(r"[^\w-]", "-", part) for part in parts if part) or "run"
    stem = wanted = stem.encode()[:LONGEST_STEM_BYTES].decode(errors="ignore")
    number = 1
    while stem.casefold() in taken:
        number += 1
        stem = f"{wanted}.{number}"
    taken.add(stem.casefold())
    return stem
