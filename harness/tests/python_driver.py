"""The Python programs that the tests measure, and the interpreter that has PyTorch."""

import os
import sys
from pathlib import Path

from driver import ROOT

PYTHON = os.environ.get("PEAKGATE_TEST_PYTHON", ROOT / ".deps/pythons/2.6.6/bin/python")
# PyPI's build of PyTorch, which has CUDA.
CUDA_PYTHON = os.environ.get("PEAKGATE_TEST_CUDA_PYTHON", ROOT / ".deps/pythons/cuda/bin/python")
# It also has DeepSpeed.
PYTHON_3_14 = ROOT / ".deps/pythons/py3.14/bin/python"
# For programs that need no PyTorch. The old ones are there once ci/lightning has run.
ALL_PYTHONS = [
    sys.executable,
    PYTHON,
    PYTHON_3_14,
    *sorted((ROOT / ".deps/pythons").glob("1.*/bin/python")),
]
PROGRAMS = Path(__file__).resolve().parent / "programs/python"
OUTPUT_BYTES = 64 << 10


def command(line):
    """`line` is a program's name and then its arguments."""
    name, *words = line.split()
    return [PYTHON, PROGRAMS / f"{name}.py", *words]


def measure(peakgate, line, *options):
    reply = peakgate("run", *options, "--", *command(line))
    assert reply.code == 0, reply
    return reply


def record(peakgate, line, *options):
    reply = peakgate("update", "--name", "job", "--repeat", 1, *options, "--", *command(line))
    assert reply.code == 0, reply
    return reply


def check(peakgate, line, *options):
    return peakgate("check", "--name", "job", "--no-rerun", *options, "--", *command(line))


def steps(epochs):
    """For each epoch, the steps of the phases that have any."""
    return [{n: p["steps"] for n, p in e["phases"].items() if p["steps"]} for e in epochs]


def roles(reply):
    return [process["role"] for process in reply.run["processes"]]


def first_regression(reply):
    assert reply.code == 1, reply
    first = reply.run["regressions"][0]
    return first["process"], first["pool"], first["shape"]
