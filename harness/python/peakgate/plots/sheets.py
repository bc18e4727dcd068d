"""Sorts a result into sheets: what one picture shows."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ABOVE_START = ("heap", "rss", "private")
HOST_POOLS = ("cpu", *ABOVE_START)


@dataclass
class Column:
    """One process of one run, with their keys as in result.json."""

    run: dict[str, Any]
    process: dict[str, Any]

    def base(self, pool: str) -> int:
        """What to take off the pool's figures, so that they read as the gate judges them."""
        return int(self.process["start"][pool]) if pool in ABOVE_START else 0

    def own(self, key: str, pool: str) -> list[dict[str, Any]]:
        """The entries of one of the run's lists that are about this process and pool."""
        role = self.process["role"]
        return [e for e in self.run.get(key, []) if e["pool"] == pool and e["process"] == role]


@dataclass
class Sheet:
    """The variants of one name, on one device, in one process."""

    name: str
    device: str
    role: str
    columns: list[Column] = field(default_factory=list)

    @property
    def title(self) -> str:
        device = "sim (simulated device)" if self.device == "sim" else self.device
        return f"{self.name} on {device}" + ("" if self.role == "main" else f", {self.role}")

    @property
    def file_name(self) -> str:
        parts = [self.name, self.device] + ([] if self.role == "main" else [self.role])
        return ".".join(re.sub(r"[^\w-]", "-", part) for part in parts) + ".png"

    @property
    def pools(self) -> list[str]:
        """Device pools first, then the host's from cause to symptom."""
        measured = {pool for column in self.columns for pool in column.process["curve"]["pools"]}
        on_device = sorted(measured.difference(HOST_POOLS))
        return on_device + [pool for pool in HOST_POOLS if pool in measured]


def read_sheets(result: Path) -> list[Sheet]:
    sheets: dict[tuple[str, str, str], Sheet] = {}
    for run in json.loads(result.read_text(encoding="utf-8"))["runs"]:
        for process in run["processes"]:
            if not process["curve"]["pools"]:
                continue
            key = (run["name"], run["device"], process["role"])
            sheets.setdefault(key, Sheet(*key)).columns.append(Column(run, process))
    for sheet in sheets.values():
        # The bug on the left and its fix on the right, with any workarounds between them.
        sheet.columns.sort(key=lambda c: {"reported": 0, "fixed": 2}.get(c.run["variant"], 1))
    return list(sheets.values())
