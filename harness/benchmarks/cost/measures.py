"""The three measures of cost: a loop's time and memory, its instructions, and a run's two ends."""

from __future__ import annotations

import contextlib
import random
import re
import subprocess
import time
from dataclasses import dataclass

from .rows import BARE, PEAKGATE, Programs, Row
from .running import started

# The first steps import, pick kernels and make the optimizer's state.
WARM_UP_STEPS = 2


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
