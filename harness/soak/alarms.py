"""Healthy programs, gated under other conditions than their baselines had."""

from __future__ import annotations

import contextlib
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

from .gates import Conditions, Reply, Tools

SUITE = Path(__file__).resolve().parents[2] / "peakgate.toml"
PYTHON_LOOPS = (
    "marked",
    "plain",
    "uneven",
    "recurrent",
    "littering",
    "workers",
    "labels",
    "lightning",
    "transformers",
)
FOLDERS = ("w", "with two spaces", "größe-記憶", "/".join(["deep" * 10] * 8))
# It takes and gives back an eighth of the free memory, and at most 2 GiB, without a pause.
HOG = """
import mmap, os
size = min(2 << 30, os.sysconf("SC_AVPHYS_PAGES") * mmap.PAGESIZE // 8)
while True:
    mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()
"""


@contextlib.contextmanager
def memory_load() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", HOG]) as hog:
        try:
            yield
        finally:
            hog.kill()


def draw_conditions(chance: random.Random, locales: list[str]) -> Conditions:
    cores = sorted(os.sched_getaffinity(0))
    return Conditions(
        cores=",".join(map(str, chance.sample(cores, chance.randint(1, len(cores))))),
        folder=chance.choice(FOLDERS),
        environment={
            "PYTHONHASHSEED": str(chance.randrange(1 << 32)),
            "LC_ALL": chance.choice(locales),
            "PEAKGATE_DEFAULT_MALLOC": "1",  # The scenarios would otherwise pin a threshold.
            "PADDING": "x" * chance.randrange(4000),  # It moves the stack and the heap.
        },
        on_terminal=chance.random() < 1 / 3,
        is_cold=chance.random() < 1 / 10,
    )


def draw_changes(chance: random.Random) -> list[str]:
    """Edits to a Python program that are no regression."""
    changes = {
        "seed": chance.randrange(1, 1000),
        "log": 1,
        "metrics": 1,
        "steps": chance.randint(15, 60),
        "epochs": chance.choice([2, 3, 5, 6]),
        "workers": chance.choice([1, 3, 4]),
    }
    return [f"{name}={value}" for name, value in changes.items() if chance.random() < 1 / 3]


def count_false_alarms(tools: Tools, gates: int, seed: int) -> int:
    """Scenarios answer to their committed baselines. More gates run at once than are cores."""
    chance = random.Random(seed)
    locales = subprocess.check_output(["locale", "-a"], text=True).split()
    cores = len(os.sched_getaffinity(0))
    scenarios = re.findall(r"^\[scenarios\.(\w+)]", SUITE.read_text(), re.MULTILINE)
    native = [[name, "--device", device] for name in scenarios for device in ("cpu", "sim")]
    with tempfile.TemporaryDirectory() as baselines:
        python = [
            ["--name", loop, "--baselines", baselines, "--", *tools.training(loop)]
            for loop in PYTHON_LOOPS
        ]
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(tools.record, python))
        in_python = (gates + 1) // 2
        jobs = [
            ("Python", python[i % len(python)] + draw_changes(chance)) for i in range(in_python)
        ]
        jobs += [("C++", native[i % len(native)]) for i in range(gates - in_python)]
        chance.shuffle(jobs)
        conditions = [draw_conditions(chance, locales) for _ in jobs]

        def check(number: int) -> Reply:
            reply = tools.gate("check", jobs[number][1], conditions[number], f"gate-{number}")
            if reply.is_remarkable:
                print(
                    f"gate {number}: exit {reply.code}; see {tools.out}/gate-{number}", flush=True
                )
            return reply

        with memory_load(), ThreadPoolExecutor(cores + 1) as pool:
            replies = list(pool.map(check, range(gates)))
    print(f"on 1 to {cores} cores, in the locales {', '.join(locales)}:")
    for language, count in sorted(Counter(language for language, _ in jobs).items()):
        own = [reply for job, reply in zip(jobs, replies) if job[0] == language]
        alarms = sum(reply.code != 0 for reply in own)
        again = sum(reply.ran_again for reply in own)
        warned = sum(bool(reply.run.get("warnings")) for reply in own)
        print(f"{language}: {alarms} false alarms in {count} gates;", end=" ")
        print(f"{again} ran again, and {warned} had a warning")
    return sum(reply.code != 0 for reply in replies)
