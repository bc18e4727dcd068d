"""Times the report, and measures the size of its page.

Give it the result of the whole suite, made by `scripts/peakgate check --no-report --out DIR`. It
adds two large results that are made up. Each time is that of a whole process, imports included.
Exits with 1 if the suite misses a goal.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HARNESS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(HARNESS / "tests"))

import made_up  # noqa: E402

PROGRAM = HARNESS.parent / "build/release/bin/peakgate"
GOAL_SECONDS = 10
GOAL_SECONDS_WITHOUT_PAGES = 0.15
GOAL_BYTES = 5 * 10**6


def hundred_runs() -> list[dict]:
    pools = tuple(made_up.STARTS)
    healthy = [made_up.process(pools=pools)]
    runs = [made_up.passing(f"job{number}", processes=healthy) for number in range(95)]
    return runs + [made_up.leaking(f"leak{number}", pools=pools) for number in range(5)]


def seconds_for(result: Path, out: Path, repeats: int, *options: str) -> tuple[float, float]:
    """The medians of the elapsed time and the processor time."""
    command = [PROGRAM, "report", "--quiet", "--out", out, *options]
    elapsed, used = [], []
    for _ in range(repeats):
        start, used_before = time.monotonic(), sum(os.times()[2:4])
        subprocess.run([*command, result], check=True)
        elapsed.append(time.monotonic() - start)
        used.append(sum(os.times()[2:4]) - used_before)
    return statistics.median(elapsed), statistics.median(used)


def measure(name: str, result: Path, out: Path, repeats: int) -> bool:
    quick, quick_used = seconds_for(result, out, 3 * repeats, "--no-pages")
    seconds, used = seconds_for(result, out, repeats)
    size = (out / "report.html").stat().st_size
    print(
        f"{name:<22} page {size / 1e6:.2f} MB, {len(list(out.glob('plots/*.png')))} plots, "
        f"{seconds:.1f} s ({used:.1f} s of CPU); --no-pages {quick:.3f} s ({quick_used:.2f} s)"
    )
    return size < GOAL_BYTES and seconds < GOAL_SECONDS and quick < GOAL_SECONDS_WITHOUT_PAGES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="the whole suite's result, or its folder")
    parser.add_argument("--repeat", type=int, default=5, help="for the suite; the others run once")
    parser.add_argument("--suite-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        is_met = measure("the suite", arguments.suite.resolve(), folder, arguments.repeat)
        if not arguments.suite_only:
            measure("100 runs", made_up.write_result(folder, *hundred_runs()), folder, 1)
            ranks = made_up.write_result(folder, made_up.on_ranks(8, 1000))
            measure("8 ranks, 1,000 epochs", ranks, folder, 1)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
