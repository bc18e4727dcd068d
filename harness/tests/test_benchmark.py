"""peakgate/benchmark.h, through the benchmarks of programs/benchmarks.cpp."""

import json
import subprocess

import pytest

from driver import MIB, program


def run(way, *words):
    words = [program(f"benchmarks_{way}"), "--benchmark_format=json", *words]
    return subprocess.run(words, capture_output=True, text=True)


@pytest.fixture(scope="module")
def results():
    done = run("linked")
    assert done.returncode == 0, done.stderr
    benchmarks = json.loads(done.stdout)["benchmarks"]
    return {entry["name"].replace("/iterations:10", ""): entry for entry in benchmarks}


def counters(entry, pool):
    return entry[f"{pool}/peak_bytes"], entry[f"{pool}/retained_bytes"]


def test_the_counters_are_of_the_loop_alone(results):
    assert counters(results["flash"], "cpu") == (MIB, 0)
    assert counters(results["flash"], "heap") == (0, 0)
    assert "cuda:0/peak_bytes" not in results["flash"]


def test_threads_are_counted_once_each(results):
    assert counters(results["leak/threads:1"], "cpu") == (1000, 1000)
    assert counters(results["leak/threads:2"], "cpu") == (2000, 2000)


def test_the_manager_fills_the_standard_fields(results):
    fields = ("allocs_per_iter", "max_bytes_used", "total_allocated_bytes", "net_heap_growth")
    assert [results["plain"][field] for field in fields] == [2, 2000, 11000, 1000]


@pytest.mark.parametrize("benchmark_name", ["flash", "plain"])
@pytest.mark.parametrize(
    ("way", "remedy"), [("unlinked", "link peakgate::probe"), ("behind", "is behind LibTorch")]
)
def test_a_probe_that_is_missing_or_late_fails_with_the_remedy(way, remedy, benchmark_name):
    done = run(way, f"--benchmark_filter={benchmark_name}")
    assert done.returncode == 3
    assert remedy in done.stderr
    assert "bytes" not in done.stdout
