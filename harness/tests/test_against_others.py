"""The probe's counters against a model of them, and against heaptrack."""

import shutil
import subprocess

import pytest

from driver import need, program

RANDOM = program("random_allocation")


def model_in(text):
    return [
        [int(w) for w in line.split()[1:]] for line in text.splitlines() if line[:6] == "model "
    ]


def above_idle_epoch(reply, pool, measure):
    figures = [epoch["phases"]["train"]["pools"][pool][measure] for epoch in reply.epochs]
    return [figure - figures[0] for figure in figures]


@pytest.mark.parametrize("manner", ["in_turn", "at_once"])
@pytest.mark.parametrize(("seed", "threads"), [(1, 1), (2, 2), (3, 4), (4, 7), (5, 50)])
def test_the_counters_agree_with_a_model_under_random_threads(peakgate, seed, threads, manner):
    reply = peakgate("run", "--", RANDOM, seed, threads, manner)
    columns = list(zip(*model_in(reply.out)))
    for pool, (ends, least, most) in {"heap": columns[:3], "cpu": columns[3:]}.items():
        assert max(ends) > 100_000
        assert above_idle_epoch(reply, pool, "end") == list(ends)
        for low, peak, high in zip(least, above_idle_epoch(reply, pool, "peak"), most):
            assert low <= peak <= high
        assert manner == "at_once" or least == most


def heaptrack_peak(folder, command):
    subprocess.run(["heaptrack", "--output", folder / "track", *command], check=True)
    (track,) = folder.glob("track.*")
    stacks = folder / "stacks"
    options = ["--flamegraph-cost-type", "peak", "--print-flamegraph", stacks]
    subprocess.run(["heaptrack_print", *options, track], check=True, capture_output=True)
    track.unlink()
    return sum(int(line.split()[-1]) for line in stacks.read_text().splitlines())


def test_the_heap_agrees_with_heaptrack(peakgate):
    need(shutil.which("heaptrack"), "heaptrack")
    theirs, ours = [], []
    for seed in ("1", "2"):
        command = [RANDOM, seed, "1", "heap_only"]
        theirs.append(heaptrack_peak(peakgate.folder, command))
        ours.append(max(e["pools"]["heap"]["peak"] for e in peakgate("run", "--", *command).epochs))
    print("heaptrack", theirs, "peakgate", ours)
    assert ours[0] - ours[1] == theirs[0] - theirs[1] != 0
    assert ours[0] == pytest.approx(theirs[0], abs=4096), "each tool's start-up is its own"
