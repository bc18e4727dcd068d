"""The three measures of cost: a loop's time and memory, its instructions, and a run's two ends."""

from __future__ import annotations

import contextlib
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from .rows import BARE, PEAKGATE, Programs, Row

# Left to itself, glibc gives a large tensor's pages back in one heap layout and not in the next,
# which moves a step's time by more than a tool does.
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
}
# A row's loops are alive together, and a large model's first step takes gigabytes.
SPARE_BYTES = 3 << 30
# The first steps import, pick kernels and make the optimizer's state.
WARM_UP_STEPS = 2


def bytes_in(file: str, key: str) -> int:
    """From a file of /proc that has lines such as `RssAnon: 4 kB`."""
    words = Path(file).read_text().split()
    return int(words[words.index(f"{key}:") + 1]) * 1024 if f"{key}:" in words else 0


class Loop:
    """A started loop, which waits to be told how many steps to do."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self._process = process
        self.folder = folder
        self.pid = 0  # Of the loop itself, once it is ready.

    def wait_until_ready(self) -> None:
        self.pid = int(self._answer())

    def seconds_for(self, steps: int) -> float:
        if bytes_in("/proc/meminfo", "MemAvailable") < SPARE_BYTES:
            raise SystemExit(f"under {SPARE_BYTES >> 30} GiB of memory is left; try --no-peers")
        print(steps, file=self._process.stdin, flush=True)
        return float(self._answer())

    def anonymous_bytes(self) -> int:
        """Resident in the loop and in its tool's own processes."""
        total, pids = 0, [str(self._process.pid)]
        for pid in pids:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                pids += children.read_text().split()
            total += bytes_in(f"/proc/{pid}/status", "RssAnon")
        return total

    def finish(self) -> None:
        self._process.communicate()
        if self._process.returncode != 0:
            raise self._failure()

    def _answer(self) -> str:
        for line in self._process.stdout or ():
            if line.startswith("loop "):
                return str(line.split()[1])
        raise self._failure()

    def _failure(self) -> SystemExit:
        errors = (self.folder / "errors").read_text(errors="replace")
        return SystemExit(f"{self._process.args!r} failed:\n{errors[-2000:]}")


@contextlib.contextmanager
def started(command: list[str]) -> Iterator[Loop]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "errors").open("w") as errors:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **SETTINGS, "TMPDIR": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=True,
        )
        try:
            yield Loop(process, Path(folder))
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@dataclass
class Cost:
    seconds: float = 0
    memory: int = 0


def loop_costs(programs: Programs, row: Row, tools: list[str]) -> dict[str, Cost]:
    """The tools' loops take short turns, so that they meet the same noise."""
    with contextlib.ExitStack() as stack:
        work = programs.work(row)
        loops = {
            tool: stack.enter_context(started(programs.under(tool, work, row.gpu)))
            for tool in tools
        }
        for loop in loops.values():
            loop.wait_until_ready()
        for loop in loops.values():
            loop.seconds_for(WARM_UP_STEPS)
        costs = {tool: Cost() for tool in tools}
        for _ in range(row.turns):
            for tool in random.sample(tools, len(tools)):
                costs[tool].seconds += loops[tool].seconds_for(row.steps_a_turn)
                costs[tool].memory = max(costs[tool].memory, loops[tool].anonymous_bytes())
        if PEAKGATE in loops:
            loops[PEAKGATE].finish()  # It fails if the run was not measured whole.
    return costs


def instructions_a_step(programs: Programs, row: Row, tool: str) -> float:
    """By callgrind, for the steps that come halfway through the timed loop of a small model."""
    callgrind = ["valgrind", "--tool=callgrind", "--instr-atstart=no", "--callgrind-out-file=count"]
    command = programs.under(tool, [*callgrind, *programs.work(row)])
    with started(command) as loop:
        loop.wait_until_ready()
        is_small = row.counted_steps >= row.steps_a_turn > 1
        loop.seconds_for(row.steps_a_turn * row.turns // 2 if is_small else 1)
        for request in ("instrumentation on", "dump"):
            vgdb = ["vgdb", f"--vgdb-prefix={loop.folder}/vgdb-pipe", f"--pid={loop.pid}"]
            subprocess.run([*vgdb, *request.split()], check=True, capture_output=True)
            if request != "dump":
                loop.seconds_for(row.counted_steps)
        totals = re.findall(r"^totals: (\d+)", (loop.folder / "count.1").read_text(), re.MULTILINE)
    return int(totals[0]) / row.counted_steps


def seconds_added_at_the_ends(programs: Programs, row: Row) -> float:
    """What peakgate adds to a whole process that does a few steps."""
    seconds = {}
    for tool in random.sample([BARE, PEAKGATE], 2):
        start = time.monotonic()
        with started(programs.under(tool, programs.work(row))) as loop:
            loop.wait_until_ready()
            loop.seconds_for(WARM_UP_STEPS)
            loop.finish()
        seconds[tool] = time.monotonic() - start
    return seconds[PEAKGATE] - seconds[BARE]
