"""Times training loops bare, bare again as a control, under peakgate and under its peers.

Each figure is a median of the rounds, with their range. Exits with 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import shutil
import sys
from statistics import median

from .growth import check_million_steps, compare_growth
from .measures import instructions_a_step, loop_costs, seconds_added_at_the_ends
from .rows import BARE, PEAKGATE, PEERS, ROWS, TOOLS, Programs, Row

GOAL_SECONDS_AT_THE_ENDS = 0.3


def spread(values: list[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def time_lineup(programs: Programs, row: Row, lineup: list[str], rounds: int) -> dict[str, float]:
    """Prints each tool's cost, and returns its median multiple of the bare loop's time."""
    costs = [loop_costs(programs, row, lineup) for _ in range(rounds)]
    step = median(cost[BARE].seconds for cost in costs) / row.turns / row.steps_a_turn
    bare_memory = median(cost[BARE].memory for cost in costs)
    print(f"{row.name}: bare, {step * 1e3:.4g} ms a step and {bare_memory / 1e6:.0f} MB")
    medians = {}
    for tool in lineup[1:]:
        ratios = [cost[tool].seconds / cost[BARE].seconds for cost in costs]
        more = median(cost[tool].memory for cost in costs) - bare_memory
        print(f"  {tool:<15} time x {spread(ratios)}   memory {more / 1e6:+.0f} MB", flush=True)
        medians[tool] = median(ratios)
    return medians


def compare_loops(programs: Programs, rows: list[Row], tools: list[str], rounds: int) -> list[str]:
    missed, own = [], {}
    for row in rows:
        ratios: dict[str, float] = {}
        for lineup in row.lineups(tools):
            ratios.update(time_lineup(programs, row, lineup, rounds))
        own[row.name] = ratios[PEAKGATE]
        for tool, ratio in ratios.items():
            if tool in PEERS and ratio <= own[row.name]:
                missed.append(f"{row.name}: not ahead of {tool}")
        goal = row.goal or own.get(row.no_worse_than)
        if goal and own[row.name] > goal:
            missed.append(f"{row.name}: {own[row.name]:.3f} is over {goal:.3f}")
    return missed


def compare_instructions(programs: Programs, rows: list[Row]) -> list[str]:
    for row in (row for row in rows if row.counted_steps):
        bare, own = (instructions_a_step(programs, row, tool) for tool in (BARE, PEAKGATE))
        print(f"{row.name}: bare, {bare:,.0f} instructions a step; x {own / bare:.4f}", flush=True)
    return []


def compare_ends(programs: Programs, rows: list[Row], rounds: int) -> list[str]:
    missed = []
    for row in (row for row in rows if row.name.endswith("mlp-32")):
        added = [seconds_added_at_the_ends(programs, row) for _ in range(3 * rounds)]
        print(f"{row.name}: start-up and finish add {spread(added)} s", flush=True)
        if median(added) >= GOAL_SECONDS_AT_THE_ENDS:
            missed.append(f"{row.name}: start-up and finish add {median(added):.2f} s")
    return missed


def main() -> int:
    names = [row.name for row in ROWS]
    parser = argparse.ArgumentParser("ci/cost", description=__doc__)
    parser.add_argument(
        "rows",
        nargs="*",
        metavar="ROW",
        help=f"of {', '.join(names)} [all but those for a real card]",
    )
    parser.add_argument("--rounds", type=int, default=3, help="of new processes [3]")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--instructions", action="store_true", help="count these instead; slow")
    parser.add_argument("--growth", action="store_true", help="measure long and wide runs instead")
    for program in ("peakgate", "loop", "toy", "python"):
        parser.add_argument(f"--{program}", required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"unknown row: {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    usual = [row.name for row in ROWS if row.gpu != "card"]
    rows = [row for row in ROWS if row.name in (options.rows or usual)]
    needed = "valgrind" if options.instructions else "heaptrack"
    is_needed = options.instructions or not (
        options.no_peers or options.growth or all(row.gpu for row in rows)
    )
    if is_needed and not shutil.which(needed):
        parser.error(f"{needed} is not installed")

    programs = Programs(options.peakgate, options.loop, options.toy, options.python)
    if options.growth:
        missed = check_million_steps(programs) + compare_growth(programs)
    elif options.instructions:
        missed = compare_instructions(programs, rows)
    else:
        tools = [tool for tool in TOOLS if not (options.no_peers and tool in PEERS)]
        missed = compare_loops(programs, rows, tools, options.rounds)
        missed += compare_ends(programs, rows, options.rounds)
    for miss in missed:
        print("missed:", miss)
    return 1 if missed else 0


sys.exit(main())
