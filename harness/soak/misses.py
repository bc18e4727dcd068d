"""Faults of falling size, in each pool and shape."""

from __future__ import annotations

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .gates import Tools

K, M = 1 << 10, 1 << 20
UNITS = {"B": 1, "KiB": K, "MiB": M}
MANUAL = Path(__file__).parents[2] / "docs/trust.md"
# In the words of tests/programs/toy.cpp, which training.py takes too.
SHAPES = {
    "leak": "step:keep_{}",
    "accumulation": "step:keep_{} epoch_end:release",
    "carry_over": "epoch_end:release epoch_end:keep_{}",
    "spike": "epoch_end:flash_{}",
    "plateau": "step@40:keep_{}",
}


@dataclass(frozen=True)
class Row:
    language: str
    pool: str

    @property
    def least(self) -> int:
        """No smaller block can be made."""
        return {"sim:0": 512, "rss": 4 * K}.get(self.pool, 1)

    @property
    def published(self) -> list[int]:
        """For each shape, from the table in the manual."""
        line = rf"^\| (?:{re.escape(self.language)}|both) \| `{self.pool}`[^|]*(.*)"
        (cells,) = re.findall(line, MANUAL.read_text(), re.MULTILINE)
        return [int(count) * UNITS[unit] for count, unit in re.findall(r"(\d+) (\w+)", cells)]

    def command(self, tools: Tools, script: str = "") -> list[str]:
        if self.language == "Python":
            return tools.training("marked", *script.split())
        toy = "device_toy" if self.pool == "sim:0" else "toy"
        return [str(tools.build / "tests" / toy), *script.split()]

    def script(self, shape: str, size: int) -> str:
        kind = {"heap": "heap", "rss": "pages"}.get(self.pool, "tensor")
        return SHAPES[shape].format(f"{kind}={size}")


ROWS = (
    *(Row("Python", pool) for pool in ("cpu", "heap", "rss")),
    *(Row("C++", pool) for pool in ("cpu", "sim:0", "heap", "rss")),
)


def smallest_caught(tools: Tools, row: Row, shape: str, baseline: list[str], trials: int) -> int:
    """Among powers of two: down until one is missed, then up until every trial catches it."""
    pools = {"rss", "private"} if row.pool == "rss" else {row.pool}

    def is_caught(size: int) -> bool:
        reply = tools.gate("check", [*baseline, *row.command(tools, row.script(shape, size))])
        if reply.code > 1:
            raise SystemExit(reply.text)
        return pools <= {regression["pool"] for regression in reply.run["regressions"]}

    size = published = row.published[list(SHAPES).index(shape)]
    while size > row.least and is_caught(size // 2):
        size //= 2
    while size <= 4 * published and not all(is_caught(size) for _ in range(trials)):
        size *= 2
    return size if size <= 4 * published else 0


def in_words(size: int) -> str:
    unit, name = (M, "MiB") if size >= M else (K, "KiB") if size >= K else (1, "B")
    return f"{size // unit} {name}" if size else "missed"


def find_smallest_faults(tools: Tools, trials: int) -> bool:
    """Prints the table, and says whether all of the published sizes are caught."""
    is_sound = True
    print("| program | pool |", *(f"{shape} |" for shape in SHAPES))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(
        len(os.sched_getaffinity(0))
    ) as pool:
        searches = []
        names: set[str] = set()
        for row in ROWS:
            name = f"{row.language} on {'sim' if row.pool == 'sim:0' else 'cpu'}"
            baseline = ["--name", name, "--baselines", folder, "--"]
            if name not in names:
                tools.record([*baseline, *row.command(tools)])
            names.add(name)
            searches.append(
                [
                    pool.submit(smallest_caught, tools, row, shape, baseline, trials)
                    for shape in SHAPES
                ]
            )
        for row, own in zip(ROWS, searches):
            sizes = [search.result() for search in own]
            print(
                f"| {row.language} | {row.pool} |",
                *(f"{in_words(size)} |" for size in sizes),
                flush=True,
            )
            if not all(0 < size <= most for size, most in zip(sizes, row.published)):
                print("missed: the published sizes are", *map(in_words, row.published))
                is_sound = False
    return is_sound
