"""The values on a virtual GPU: true where they can be, and named where a made-up one decides."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from driver import ROOT, line_of, place, program
from python_driver import ALL_PYTHONS, CUDA_PYTHON, PROGRAMS, PYTHON

H100 = ("--virtual-gpu", "h100")


def run(peakgate, *command, **options):
    reply = peakgate("run", *H100, "--", *command, **options)
    assert reply.code == 0, reply
    return reply


def marked(source):
    lines = enumerate(source.read_text().splitlines(), 1)
    return {(source.name, n) for n, line in lines if re.search(r"  (#|//) NAMED$", line)}


def named(reply):
    return {place(remark) for remark in reply.run["made_up"]}


def test_small_and_uniform_tensors_have_the_cpus_values_and_are_no_remark(peakgate):
    reply = run(peakgate, CUDA_PYTHON, PROGRAMS / "true_values.py")
    assert "checked 33" in reply.out
    assert reply.run["made_up"] == []


def test_a_made_up_value_is_named_where_it_decides_and_not_where_it_is_logged(peakgate):
    source = PROGRAMS / "made_up_values.py"
    reply = run(peakgate, CUDA_PYTHON, source)
    assert named(reply) == marked(source), reply.run["made_up"]


@pytest.mark.parametrize("python", ALL_PYTHONS)
def test_a_value_is_followed_through_the_source_in_each_python(python):
    source = PROGRAMS / "value_flows.py"
    environment = {"PYTHONPATH": str(ROOT / "harness/python"), "PYTHONDONTWRITEBYTECODE": "1"}
    lines = subprocess.check_output([python, source], env=environment, text=True).split()
    assert {(source.name, int(line)) for line in lines} == marked(source)


def test_the_values_change_no_request_to_the_allocator(peakgate):
    reply = run(peakgate, CUDA_PYTHON, PROGRAMS / "device_trace.py", "compare")
    traces = dict(re.findall(r"^trace (\w+) (\d{4,} \w+)$", reply.out, re.MULTILINE))
    assert traces["True"] == traces["False"]


def test_the_values_are_in_no_pool_and_are_no_site(peakgate):
    source = PROGRAMS / "small_on_gpu.py"
    reply = run(peakgate, CUDA_PYTHON, source)
    (epoch,) = reply.epochs
    assert epoch["pools"]["cpu"]["peak"] < 1024, "each copy for the CPU's kernels has 64 KiB"
    (leak,) = [finding for finding in reply.run["findings"] if finding["pool"] == "cuda:0"]
    assert {place(site) for site in leak["sites"]} == {
        (source.name, line_of(source, mark)) for mark in ("# FORWARD", "# BACKWARD")
    }


def test_a_cpu_build_ends_as_it_is_imported(peakgate):
    reply = peakgate("run", *H100, "--", PYTHON, "-c", "import torch; print('went', 'on')")
    assert (reply.code, "went on" in reply.out) == (2, False), reply


@pytest.mark.skipif(
    "PEAKGATE_OWN_LIBTORCH" in os.environ,
    reason="the program must be built for the release of PyTorch that the CUDA Python has",
)
def test_cpp_gets_what_was_copied_and_its_made_up_integers_are_named(peakgate):
    where = "import importlib.util as u; print(u.find_spec('torch').origin, end='')"
    torch = Path(subprocess.check_output([CUDA_PYTHON, "-c", where], text=True)).parent
    names = ("libc10.so", "libtorch_cpu.so", "libtorch_cuda.so", "libtorch.so")
    preloads = " ".join(str(torch / "lib" / name) for name in names)
    script = 'LD_PRELOAD="$LD_PRELOAD $1" exec "$0"'
    reply = run(peakgate, "sh", "-c", script, program("device_values"), preloads)
    assert "copied 3\nset 0\nfinite 1\n" in reply.out
    assert named(reply) == marked(PROGRAMS.parent / "device_values.cpp"), reply.run["made_up"]
