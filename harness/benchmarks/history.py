"""Times `peakgate history` on 1,000 nights of a suite like ours, and counts its false alarms.

Run it with a Python that has matplotlib. With a folder as its argument, it keeps the store and the
page there. Exits with 1 if a goal is missed.
"""

from __future__ import annotations

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

PACKAGES = Path(__file__).resolve().parents[1] / "python"
sys.path.insert(0, str(PACKAGES))

from peakgate.history.changes import Detector  # noqa: E402
from peakgate.history.night import Failure, Night, Peak, Run  # noqa: E402
from peakgate.history.store import Store  # noqa: E402
from peakgate.support.pools import default_allowance  # noqa: E402

GOAL_SECONDS = 10
NIGHTS, COMMITS_A_NIGHT, SCENARIOS, TIMINGS, TRIALS = 1000, 5, 5, 5, 1000
KIB, MIB = 1 << 10, 1 << 20
FIRST_NIGHT = datetime(2024, 1, 1, 2, tzinfo=timezone.utc)
# Level and standard deviation.
POOLS = {
    "sim:0": (40 * MIB, 0),
    "cpu": (8 * MIB, 0),
    "heap": (200 * KIB, 6 * KIB),
    "rss": (30 * MIB, 3 * MIB),
    "private": (30 * MIB, 3 * MIB),
}


def make_commits(folder: Path) -> list[str]:
    """One for each night, with others between them."""
    stamp = int(FIRST_NIGHT.timestamp())
    script = "".join(
        f"commit refs/heads/main\ncommitter test <> {stamp + n} +0000\ndata <<E\nChange {n}\nE\n"
        for n in range(NIGHTS * COMMITS_A_NIGHT)
    )
    git = ["git", "-C", str(folder)]
    subprocess.run([*git, "init", "--quiet"], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input=script.encode(), check=True)
    commits = subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True)
    return commits.split()[::COMMITS_A_NIGHT]


def tensor_factor(scenario: int, night: int) -> float:
    """The first scenario has a step that is fixed, the second creep, and the third a late step."""
    factors = [
        1.2 if 300 <= night < 420 else 1,
        1.0002 ** max(0, night - 500),
        1.08 if night >= NIGHTS - 3 else 1,
    ]
    return factors[scenario] if scenario < len(factors) else 1


def make_run(scenario: int, device: str, night: int, noise: random.Random) -> Run:
    peaks, failure = [], None
    for pool, (level, spread) in POOLS.items():
        if pool == "sim:0" and device != "sim":
            continue
        baseline, peak = level, int(noise.gauss(level, spread))
        if pool == "cpu":  # Baselines are refreshed every 20 nights.
            baseline = int(level * tensor_factor(scenario, night - night % 20))
            peak = int(level * tensor_factor(scenario, night))
        allowed = baseline + int(default_allowance(pool, baseline))
        peaks.append(Peak("main", pool, peak, baseline, allowed))
        if peak > allowed:
            failure = Failure("main", pool, "train", "peak", "spike", baseline, peak, "loop.cpp:41")
    verdict = "regression" if failure else "pass"
    return Run(f"scenario_{scenario}", device, True, verdict, failure, {"threads": "1"}, peaks)


def time_history(folder: Path) -> float:
    noise, store = random.Random(0), Store(folder / "peakgate-history")
    for night, commit in enumerate(make_commits(folder)):
        runs = [make_run(s, d, night, noise) for s in range(SCENARIOS) for d in ("cpu", "sim")]
        when = FIRST_NIGHT + timedelta(days=night)
        store.add(Night(str(night), when, commit, when, False, runs))
    seconds = []
    for _ in range(TIMINGS):
        start = time.perf_counter()
        printed = subprocess.check_output(
            [sys.executable, "-m", "peakgate.history"],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": str(PACKAGES)},
            text=True,
        )
        seconds.append(time.perf_counter() - start)
    page = (folder / "peakgate-out/history.html").stat().st_size
    stored = sum(path.stat().st_size for path in store.folder.rglob("*.json"))
    print(printed)
    print(f"{NIGHTS} nights: {statistics.median(seconds):.1f} s", end=" ")
    print(f"({min(seconds):.1f} to {max(seconds):.1f}); page {page} bytes; store {stored} bytes")
    return statistics.median(seconds)


def count_marked(nights: int, spread: float, step: float = 0) -> int:
    """Among `rss` series whose allowance is 24 MiB. Sizes are in MiB."""
    noise, marked = random.Random(nights), 0
    for _ in range(TRIALS):
        levels = (noise.gauss(150 + step * (2 * n >= nights), spread) for n in range(nights))
        peaks = [Peak("main", "rss", int(level * MIB), None, None) for level in levels]
        marked += bool(Detector(peaks).changes())
    return marked


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)
        folder.mkdir(parents=True, exist_ok=True)
        seconds = time_history(folder)
    print(f"Of {TRIALS} series, those marked: flat at 10, 30 and 1,000 nights; a 48 MiB step in 30")
    for spread in (3, 6, 12, 24):
        flat = [count_marked(nights, spread) for nights in (10, 30, NIGHTS)]
        print(f"  noise of {spread:2} MiB: {flat}; {count_marked(30, spread, step=48)}")
    return int(seconds > GOAL_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
