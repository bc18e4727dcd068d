"""Runs the built peakgate as a user would, and reads its result."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PEAKGATE_BUILD", ROOT / "build/release"))
TOY = BUILD / "tests/toy"
TOY_IN_SHELL = shlex.quote(str(TOY))
MIB = 1 << 20
IS_OPTIMISED = os.environ.get("PEAKGATE_CONFIGURATION") != "Debug"
IS_SANITIZED = "PEAKGATE_SANITIZED" in os.environ
SCENARIOS = re.findall(r"^\[scenarios\.(\w+)]", (ROOT / "peakgate.toml").read_text(), re.MULTILINE)
# The tests' own failures are not for the CI service to annotate.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"}


def program(name):
    return BUILD / "tests" / name


def need(found, what):
    """Skips the test without `what`, unless all must run."""
    if not found:
        stop = pytest.fail if os.environ.get("PEAKGATE_SKIP_NOTHING") else pytest.skip
        stop(f"{what} is not installed; scripts/test-packages.txt has Debian's name for it")


@dataclass
class Reply:
    code: int
    out: str
    err: str
    result: dict

    @property
    def run(self):
        (run,) = self.result["runs"]
        return run

    @property
    def epochs(self):
        return self.run["processes"][0]["epochs"]

    def __repr__(self):
        return f"exit {self.code}\n{self.out}\n{self.err}"


class Driver:
    """peakgate in a folder of its own."""

    def __init__(self, folder):
        self.program = BUILD / "bin/peakgate"
        self.folder = folder
        self.out = folder / "peakgate-out"
        self.baseline = folder / "baselines/cpu/toy.json"

    def start(self, *arguments, env=None, report=False, **options):
        words = [str(argument) for argument in arguments]
        if not report and words and words[0] in ("run", "update", "check"):
            words.insert(1, "--no-report")
        return subprocess.Popen(
            [self.program, *words],
            cwd=self.folder,
            # A sanitized peakgate would refuse to start under a preload meant for its program.
            env={**ENVIRONMENT, "ASAN_OPTIONS": "verify_asan_link_order=0", **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def finish(self, process, text=None):
        try:
            out, err = process.communicate(text, timeout=300)
        finally:
            process.terminate()
        print(f"{shlex.join(map(str, process.args))}\n{out}{err}")  # pytest shows it on a failure.
        file = self.out / "result.json"
        return Reply(process.returncode, out, err, file.exists() and json.loads(file.read_text()))

    def __call__(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))

    def toy(self, verb, script="", *arguments, **options):
        return self(verb, "--name", "toy", *arguments, "--", TOY, *script.split(), **options)


def peaks(epochs, pool, phase=None):
    return [(e["phases"][phase] if phase else e)["pools"][pool]["peak"] for e in epochs]


def growth(run):
    """The bytes a step of each leak and accumulation, by pool and shape."""
    return {
        (f["pool"], f["shape"]): f["bytes_per_step"]
        for f in reversed(run["findings"])
        if f["shape"] in ("leak", "accumulation")
    }


def line_of(file, marker):
    """The number of the line that ends with `marker`."""
    lines = Path(file).read_text().splitlines()
    (number,) = [i for i, line in enumerate(lines, 1) if line.endswith(marker)]
    return number


def place(site):
    return Path(site["file"]).name, site["line"]


def is_running(pid):
    return Path(f"/proc/{pid}").exists()
