"""How the record, the runner and the report grow with the length and width of a run."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Callable

from .measures import bytes_in
from .rows import Programs

GOAL_RECORD_BYTES = 20_000_000
MIB = 1 << 20
LONG_RUN = str(Path(__file__).with_name("long_run.py"))


@dataclass
class Cost:
    record_mb: float
    runner_s: float
    runner_mb: float
    report_s: float
    report_mb: float


def worker_of(pid: int) -> int:
    """Most verbs work below a keeper."""

    def children_of(parent: int | str) -> list[str]:
        return Path(f"/proc/{parent}/task/{parent}/children").read_text().split()

    for child in children_of(pid):
        if Path(f"/proc/{child}/comm").read_text() == "keeper\n":
            return int(next(iter(children_of(child)), pid))
    return pid


def own_cost(command: list[str], folder: Path) -> tuple[float, float]:
    """Processor seconds and peak megabytes of the process that does peakgate's own work."""
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    peak = nanoseconds = 0
    while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        with suppress(OSError):  # It has just ended.
            worker = worker_of(process.pid)
            peak = max(peak, bytes_in(f"/proc/{worker}/status", "VmHWM"))
            times = Path(f"/proc/{worker}/schedstat").read_text().split()
            nanoseconds = max(nanoseconds, int(times[0]))
        time.sleep(0.005)
    if process.wait() > 1:
        raise SystemExit(f"{shlex.join(command)} exited with {process.returncode}")
    return nanoseconds / 1e9, peak / 1e6


def gate(programs: Programs, verb: str, work: list[str], folder: Path) -> tuple[float, float]:
    then_size = '"$@" && cat "$PEAKGATE_RECORD"/[0-9]* | wc -c >size'
    options = ["--name", "job", "--repeat", "1", "--no-rerun", "--no-report"]
    (folder / "size").unlink(missing_ok=True)
    cost = own_cost(
        [programs.peakgate, verb, *options, "--", "sh", "-c", then_size, "sh", *work], folder
    )
    if not (folder / "size").exists():
        raise SystemExit(f"{shlex.join(work)} did not finish")
    return cost


def cost_of_failure(programs: Programs, healthy: list[str], fault: str) -> Cost:
    """A run that fails in every epoch and process is the costliest. The best of three counts."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gate(programs, "update", healthy, folder)
        runner = min(gate(programs, "check", [*healthy, fault], folder) for _ in range(3))
        report = own_cost([programs.peakgate, "report", "peakgate-out"], folder)
        return Cost(int((folder / "size").read_text()) / 1e6, *runner, *report)


def compare_growth(programs: Programs) -> list[str]:
    leak = "step:keep_tensor=4096"
    kinds: list[tuple[str, int, Callable[[int], list[str]], str]] = [
        (
            "steps",
            100_000,
            lambda n: [programs.toy, "epochs=10", f"steps={n // 10}"],
            "step:keep_tensor=4",
        ),
        ("epochs", 500, lambda n: [programs.toy, f"epochs={n}", "steps=10"], leak),
        ("sites", 1000, lambda n: [programs.python, LONG_RUN, "sites", str(n)], "leak"),
        ("phases", 300, lambda n: [programs.toy, f"phases={n}", "steps=12"], leak),
        (
            "processes",
            200,
            lambda n: [programs.toy, f"steps={n // 4}", f"step:child_tensor={MIB}"],
            leak,
        ),
    ]
    missed = []
    for kind, count, work, fault in kinds:
        few, many = (cost_of_failure(programs, work(n), fault) for n in (count, 10 * count))
        print(f"{count:,} and {10 * count:,} {kind}:")
        for name in (field.name for field in fields(Cost)):
            before, after = getattr(few, name), getattr(many, name)
            print(f"  {name:<10} {before:8.2f} {after:8.2f}   x {after / before:.1f}", flush=True)
            if after > 10 * before:
                missed.append(f"ten times the {kind}: {name} x {after / before:.1f}")
    return missed


def check_million_steps(programs: Programs) -> list[str]:
    """Each program holds 2 MiB at a step's peak, and 4 bytes more after each step."""
    missed = []
    for language, epochs in (("C++", 1), ("C++", 1000), ("Python", 1000)):
        steps = 1_000_000 // epochs
        work = [programs.toy, f"epochs={epochs}", f"steps={steps}", "step:keep_tensor=4"]
        if language == "Python":
            # Or glibc puts each kept tensor in the hole of a dropped MiB, and takes a terabyte.
            own_pages = ["env", f"MALLOC_MMAP_THRESHOLD_={MIB // 2}"]
            work = [*own_pages, programs.python, LONG_RUN, "steps", str(epochs), str(steps)]
        with tempfile.TemporaryDirectory() as name:
            gate(programs, "run", work, Path(name))
            size = int(Path(name, "size").read_text())
            (run,) = json.loads(Path(name, "peakgate-out/result.json").read_text())["runs"]
        peaks = [epoch["pools"]["cpu"]["peak"] for epoch in run["processes"][0]["epochs"]]
        is_exact = peaks == [2 * MIB + 4 * steps * (epoch + 1) for epoch in range(epochs)]
        title = f"a million steps of {language}, {steps:,} an epoch"
        print(
            f"{title}: {size / 1e6:.1f} MB; peaks are {'exact' if is_exact else 'WRONG'}",
            flush=True,
        )
        if size >= GOAL_RECORD_BYTES or not is_exact:
            missed.append(title)
    return missed
